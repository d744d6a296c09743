// SPDX-License-Identifier: MIT
/* The page's three flame graphs of the profile, with a switch between them. */
#include "records/profile_parts.h"
#include "reports/html/flame.h"
#include "reports/html/section.h"
#include "reports/phrases.h"

enum profile_graph {
	GRAPH_RUNNING,
	GRAPH_BLOCKED,
	GRAPH_ALL,
	GRAPHS,
};

struct flames {
	struct flame profile[GRAPHS];
	u64 held_up_ns;	  /* the time off a CPU that is not idle */
	bool is_timeless; /* the intervals had too many stacks, so only the summary's are kept */
	struct stack_book book;
	struct chart_columns columns;
};

static void clear_graphs(struct flames *flames)
{
	for (enum profile_graph graph = 0; graph < GRAPHS; graph++) {
		flame_clear(&flames->profile[graph]);
		flames->profile[graph] = (struct flame){ 0 };
	}
}

static int add_stack(void *state, const struct record *record)
{
	bool of_interval = record->timeframe.scope == SCOPE_INTERVAL;
	struct flames *flames = state;

	if (of_interval && flame_is_crowded(&flames->profile[GRAPH_ALL])) {
		clear_graphs(flames);
		flames->is_timeless = true;
	}
	if (of_interval && flames->is_timeless)
		return 0;
	if (flame_add_stack(&flames->profile[GRAPH_ALL], record, WITH_OWNER | WITH_ACTIVITY_LAST))
		return -ENOMEM;
	if (stack_is_running(record))
		return flame_add_stack(&flames->profile[GRAPH_RUNNING], record, WITH_OWNER);
	if (!record_number(record, F_idle) && !of_interval)
		flames->held_up_ns += record_number(record, F_total_ns);
	return flame_add_stack(&flames->profile[GRAPH_BLOCKED], record,
			       WITH_OWNER | WITH_ACTIVITY_FIRST);
}

static int add(void *state, const struct record *record)
{
	struct flames *flames = state;

	for (enum profile_graph graph = 0; graph < GRAPHS; graph++)
		flames->profile[graph].columns = &flames->columns;
	if (record_is(record, T_interval))
		chart_close_interval(&flames->columns, record);
	return record_is(record, T_stack) ?
		       add_stack(flames, record) :
		       stack_book_read(&flames->book, record, add_stack, flames);
}

/* Gives the script the time at which each of the charts' columns ends. */
static void draw_column_ends(FILE *file, const struct chart_columns *columns)
{
	char length[DURATION_SIZE];
	u64 ns = 0;

	fputs(" data-ends='", file);
	for (size_t column = 0; column < CHART_COLUMNS && columns->lengths[column]; column++)
		fprintf(file, "%s%s", column ? " " : "",
			duration_format(length, ns += columns->lengths[column]));
	fputc('\'', file);
}

static void draw(FILE *file, void *state, u64 started, u64 timeframe_ns)
{
	struct flames *flames = state;
	static const char *const names[GRAPHS] = { "Running", "Blocked", "All" };
	enum profile_graph first = flames->profile[GRAPH_RUNNING].total_ns > flames->held_up_ns ?
					   GRAPH_RUNNING :
					   GRAPH_BLOCKED;
	char length[DURATION_SIZE], label[2 * DURATION_SIZE];

	if (!flames->profile[GRAPH_ALL].total_ns)
		return;
	fputs("<h2>Flame graphs</h2>\n<div class=graphs", file);
	if (flame_has_time(&flames->profile[GRAPH_ALL]) && flames->columns.intervals > 1)
		draw_column_ends(file, &flames->columns);
	fputs(">\n", file);
	for (enum profile_graph graph = 0; graph < GRAPHS; graph++) {
		snprintf(label, sizeof(label), "%s %s", names[graph],
			 duration_format(length, flames->profile[graph].total_ns));
		flame_draw_choice(file, graph, label, graph == first);
	}
	for (enum profile_graph graph = 0; graph < GRAPHS; graph++) {
		fputs("<section>\n", file);
		if (graph == GRAPH_BLOCKED)
			fputs("<p class=legend>All time off a CPU, by activity, idle time included.</p>\n",
			      file);
		flame_draw(file, &flames->profile[graph], NULL);
		fputs("</section>\n", file);
	}
	fputs("</div>\n", file);
}

static void release(void *state)
{
	stack_book_clear(&((struct flames *)state)->book);
	clear_graphs(state);
}

const struct section stack_flames_section = { sizeof(struct flames), add, draw, release };
