// SPDX-License-Identifier: MIT
#include "records/page.h"

/* Offers @record to the tables of @view, or to all if that is NULL. */
static void fill_tables(struct page *page, const struct view *view, const struct record *record)
{
	struct table *table;

	vec_for_each(table, &page->tables) {
		if (!page->failure && (!view || table->setup.view == view))
			page->failure = table_add(table, record);
	}
}

static void put_row(struct sink *sink, struct record *row)
{
	const struct row_sink *rows = container_of(sink, struct row_sink, sink);

	fill_tables(rows->page, rows->view, row);
}

static int add_table(struct page *page, const struct view *view, const struct layout *layout,
		     bool of_interval)
{
	struct table *table = vec_push_new(&page->tables, sizeof(*table));

	if (!table)
		return -ENOMEM;
	table->setup = (struct table_setup){ layout,	   view,
					     of_interval,  layout->whole ? 0 : page->top,
					     page->powers, page->wide };
	table_clear(table);
	return 0;
}

static int add_tables(struct page *page, const struct view *view, bool leading)
{
	for (const struct layout *layout = view->layouts; layout && layout->type; layout++) {
		if (layout->leads != leading)
			continue;
		if (layout->use != IN_INTERVALS && add_table(page, view, layout, false))
			return -ENOMEM;
		if (layout->use != IN_SUMMARY && !page->summary_only &&
		    add_table(page, view, layout, true))
			return -ENOMEM;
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
