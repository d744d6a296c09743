// SPDX-License-Identifier: MIT
/* Defines the page's marks for stalls, in a box of 1 by 1. Each chart stretches that over itself.
 */
#include "reports/html/section.h"
#include "util/vec.h"

#define MAX_MARKS 1000

static int add(void *state, const struct record *record)
{
	struct vec *marks = state;
	struct window stall;

	if (!record_is(record, T_stall) || marks->count == MAX_MARKS)
		return 0;
	stall.since = record_number(record, F_start_ns);
	stall.until = stall.since + record_number(record, F_total_ns);
	return vec_push_copy(marks, &stall, sizeof(stall));
}

static void draw(FILE *file, void *state, u64 started, u64 timeframe_ns)
{
	const struct vec *marks = state;
	const struct window *stall;

	if (!marks->count)
		return;
	fputs("<p class=legend><span class=stall>The charts mark each stall.</span></p>\n"
	      "<svg class=marks><defs><path id=stalls class=stall d='",
	      file);
	vec_for_each(stall, marks)
		fprintf(file, "M%.5f 0H%.5fV1H%.5fZ", percent_of(stall->since, timeframe_ns) / 100,
			percent_of(min_u64(stall->until, timeframe_ns), timeframe_ns) / 100,
			percent_of(stall->since, timeframe_ns) / 100);
	fputs("'/></defs></svg>\n", file);
}

static void release(void *state)
{
	vec_clear(state, free);
}

const struct section stall_marks_section = { sizeof(struct vec), add, draw, release };
