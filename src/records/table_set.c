// SPDX-License-Identifier: MIT
#include "records/table_set.h"

#include "records/framing.h"

/* Offers @record to the tables of @view, or to all if that is NULL. */
static void fill_tables(struct table_set *set, const struct view *view, const struct record *record)
{
	struct table *table;

	vec_for_each(table, &set->tables) {
		if (!set->failure && (!view || table->setup.view == view))
			set->failure = table_add(table, record);
	}
}

static void put_row(struct sink *sink, struct record *row)
{
	const struct row_sink *rows = container_of(sink, struct row_sink, sink);

	fill_tables(rows->set, rows->view, row);
}

static int add_table(struct table_set *set, const struct view *view, const struct layout *layout,
		     bool of_interval)
{
	struct table *table = vec_push_new(&set->tables, sizeof(*table));

	if (!table)
		return -ENOMEM;
	table->setup = (struct table_setup){ layout,	  view,
					     of_interval, layout->keeps_all ? 0 : set->top,
					     set->powers, set->wide };
	table_clear(table);
	return 0;
}

static int add_tables(struct table_set *set, const struct view *view, bool leading)
{
	for (const struct layout *layout = view->layouts; layout && layout->type; layout++) {
		if (layout->leads != leading)
			continue;
		if (layout->use != IN_INTERVALS && add_table(set, view, layout, false))
			return -ENOMEM;
		if (layout->use != IN_SUMMARY && !set->summary_only &&
		    add_table(set, view, layout, true))
			return -ENOMEM;
	}
	return 0;
}

int table_set_open(struct table_set *set, const struct view *const *views)
{
	for (const struct view *const *view = views; *view; view++)
		if (add_tables(set, *view, true))
			return -ENOMEM;
	for (struct row_sink *rows = set->row_sinks; *views; views++, rows++) {
		struct presenter_context context = { &rows->sink, set->top, set->wide };

		*rows = (struct row_sink){ { put_row }, set, *views };
		if (add_tables(set, *views, false) ||
		    presenters_add(&set->presenters, &(*views)->presenter, context))
			return -ENOMEM;
	}
	return 0;
}

int table_set_add(struct table_set *set, const struct record *record)
{
	struct table *table;

	if (record_is(record, T_start) && run_has_groups(record) && set->top && !set->wide)
		vec_for_each(table, &set->tables)
			table->setup.omitted = table->layout.by_process;
	fill_tables(set, NULL, record);
	return presenters_put(&set->presenters, record) ? -ENOMEM : set->failure;
}

void table_set_close(void *state)
{
	struct table_set *set = state;
	struct table *table;

	vec_for_each(table, &set->tables)
		table_clear(table);
	vec_clear(&set->tables, free);
	presenters_clear(&set->presenters);
}
