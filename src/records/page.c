// SPDX-License-Identifier: MIT
#include "records/page.h"

struct open_presenter {
	const struct presenter *presenter;
	struct presenter_context context;
	max_align_t state[];
};

static void fill_tables(struct page *page, const struct record *record)
{
	for (size_t i = 0; !page->failure && i < page->tables.count; i++)
		page->failure = table_add(page->tables.items[i], record);
}

static void put_derived(struct sink *sink, struct record *record)
{
	fill_tables(container_of(sink, struct page, sink), record);
}

static int add_view(struct page *page, const struct view *view)
{
	struct open_presenter *open;

	for (size_t i = 0; i < view->layout_count; i++) {
		const struct layout *layout = &view->layouts[i];
		struct table *table;

		if (page->summary_only && layout->scope == SCOPE_INTERVAL)
			continue;
		table = vec_push_new(&page->tables, sizeof(*table));
		if (!table)
			return -ENOMEM;
		*table = (struct table){ .layout = layout,
					 .top = layout->whole ? 0 : page->top,
					 .powers = page->powers,
					 .wide = page->wide };
	}
	if (!view->presenter.put)
		return 0;
	open = vec_push_new(&page->presenters, sizeof(*open) + view->presenter.state_size);
	if (!open)
		return -ENOMEM;
	open->presenter = &view->presenter;
	open->context = (struct presenter_context){
		.sink = &page->sink, .top = page->top, .wide = page->wide, .state = open->state
	};
	return 0;
}

int page_open(struct page *page, const struct view *const *views)
{
	page->sink.put = put_derived;
	for (; *views; views++)
		if (add_view(page, *views))
			return -ENOMEM;
	return 0;
}

int page_add(struct page *page, const struct record *record)
{
	const struct open_presenter *open;

	fill_tables(page, record);
	vec_for_each(open, &page->presenters) {
		if (open->presenter->put(&open->context, record))
			return -ENOMEM;
	}
	return page->failure;
}

void page_close(struct page *page)
{
	struct open_presenter *open;
	struct table *table;

	vec_for_each(table, &page->tables)
		table_clear(table);
	vec_for_each(open, &page->presenters) {
		if (open->presenter->release)
			open->presenter->release(open->state);
	}
	vec_clear(&page->tables, free);
	vec_clear(&page->presenters, free);
}
