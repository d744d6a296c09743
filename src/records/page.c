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

/* Offers @record to the tables of @view, or to all if that is NULL. */
static void fill_tables(struct page *page, const struct view *view, const struct record *record)
{
	struct table *table;

	vec_for_each(table, &page->tables) {
		if (!page->failure && (!view || table->view == view))
			page->failure = table_add(table, record);
	}
}

static void put_row(struct sink *sink, struct record *row)
{
	const struct row_sink *rows = container_of(sink, struct row_sink, sink);

	fill_tables(rows->page, rows->view, row);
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
					 .view = view,
					 .top = layout->whole ? 0 : page->top,
					 .powers = page->powers,
					 .wide = page->wide };
	}
	return 0;
}

int page_open(struct page *page, const struct view *const *views)
{
	for (const struct view *const *view = views; *view; view++)
		if (add_tables(page, *view, true))
			return -ENOMEM;
	for (struct row_sink *rows = page->row_sinks; *views; views++, rows++) {
		struct presenter_context context = { &rows->sink, page->top, page->wide };

		*rows = (struct row_sink){ { put_row }, page, *views };
		if (add_tables(page, *views, false) ||
		    presenters_add(&page->presenters, &(*views)->presenter, context))
			return -ENOMEM;
	}
	return 0;
}

int page_add(struct page *page, const struct record *record)
{
	fill_tables(page, NULL, record);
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
