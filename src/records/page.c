// SPDX-License-Identifier: MIT
#include "records/page.h"

struct open_presenter {
	const struct presenter *presenter;
	struct presenter_context context;
	max_align_t state[];
};

int presenters_add(struct vec *presenters, const struct presenter *presenter,
		   struct presenter_context context)
{
	struct open_presenter *open;

	if (!presenter->put)
		return 0;
	open = vec_push_new(presenters, sizeof(*open) + presenter->state_size);
	if (!open)
		return -ENOMEM;
	open->presenter = presenter;
	open->context = context;
	open->context.state = open->state;
	return 0;
}

int presenters_put(const struct vec *presenters, const struct record *record)
{
	const struct open_presenter *open;

	vec_for_each(open, presenters) {
		if (open->presenter->put(&open->context, record))
			return -ENOMEM;
	}
	return 0;
}

void presenters_clear(struct vec *presenters)
{
	struct open_presenter *open;

	vec_for_each(open, presenters) {
		if (open->presenter->release)
			open->presenter->release(open->state);
	}
	vec_clear(presenters, free);
}

static void fill_tables(struct page *page, const struct record *record)
{
	for (size_t i = 0; !page->failure && i < page->tables.count; i++)
		page->failure = table_add(page->tables.items[i], record);
}

static void put_derived(struct sink *sink, struct record *record)
{
	fill_tables(container_of(sink, struct page, sink), record);
}

static int add_tables(struct page *page, const struct view *view, bool leading)
{
	for (size_t i = 0; i < view->layout_count; i++) {
		const struct layout *layout = &view->layouts[i];
		struct table *table;

		if (layout->leads != leading ||
		    (page->summary_only && layout->scope == SCOPE_INTERVAL))
			continue;
		table = vec_push_new(&page->tables, sizeof(*table));
		if (!table)
			return -ENOMEM;
		*table = (struct table){ .layout = layout,
					 .top = layout->whole ? 0 : page->top,
					 .powers = page->powers,
					 .wide = page->wide };
	}
	return 0;
}

int page_open(struct page *page, const struct view *const *views)
{
	struct presenter_context context = { .sink = &page->sink,
					     .top = page->top,
					     .wide = page->wide };

	page->sink.put = put_derived;
	for (const struct view *const *view = views; *view; view++)
		if (add_tables(page, *view, true))
			return -ENOMEM;
	for (; *views; views++)
		if (add_tables(page, *views, false) ||
		    presenters_add(&page->presenters, &(*views)->presenter, context))
			return -ENOMEM;
	return 0;
}

int page_add(struct page *page, const struct record *record)
{
	fill_tables(page, record);
	return presenters_put(&page->presenters, record) ? -ENOMEM : page->failure;
}

void page_close(struct page *page)
{
	struct table *table;

	vec_for_each(table, &page->tables)
		table_clear(table);
	vec_clear(&page->tables, free);
	presenters_clear(&page->presenters);
}
