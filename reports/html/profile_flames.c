// SPDX-License-Identifier: MIT
/* The page's three flame graphs of the profile, with a switch between them. */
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
	u64 held_up_ns; /* the time off a CPU that is not idle */
};

static int add(void *state, const struct record *record)
{
	struct flames *flames = state;

	if (!record_is(record, T_stack))
		return 0;
	if (flame_add_stack(&flames->profile[GRAPH_ALL], record, WITH_OWNER | WITH_ACTIVITY_LAST))
		return -ENOMEM;
	if (stack_is_running(record))
		return flame_add_stack(&flames->profile[GRAPH_RUNNING], record, WITH_OWNER);
	flames->held_up_ns += record_number(record, F_idle) ? 0 : record_number(record, F_total_ns);
	return flame_add_stack(&flames->profile[GRAPH_BLOCKED], record,
			       WITH_OWNER | WITH_ACTIVITY_FIRST);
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
	fputs("<h2>Flame graphs</h2>\n<div class=graphs>\n", file);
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
	for (enum profile_graph graph = 0; graph < GRAPHS; graph++)
		flame_clear(&((struct flames *)state)->profile[graph]);
}

const struct section stack_flames_section = { sizeof(struct flames), add, draw, release };
