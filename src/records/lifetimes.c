// SPDX-License-Identifier: MIT
#include "records/lifetimes.h"

#include "util/command_line.h"
#include "util/duration.h"

#define MAX_KEPT 6000 /* at this many, the shorter half is dropped */
#define COMMAND_WIDTH 60
#define LEAST_COLUMN_NS (10 * NS_PER_US)
#define SERIAL 1.3	 /* fewer runnable processes than this make a column serial */
#define STRETCH_PARTS 50 /* a serial stretch is at least a fiftieth of the run */

static void widen_to(struct lifetimes *lifetimes, u64 end_ns)
{
	double *ns = lifetimes->runnable_ns;

	lifetimes->column_ns = max_u64(lifetimes->column_ns, LEAST_COLUMN_NS);
	for (; end_ns / lifetimes->column_ns >= LIFETIME_COLUMNS; lifetimes->column_ns *= 2)
		for (size_t at = 0; at < LIFETIME_COLUMNS; at++)
			ns[at] = 2 * at < LIFETIME_COLUMNS ? ns[2 * at] + ns[2 * at + 1] : 0;
}

/* A process's time is taken to be even over its life. */
static void spread(struct lifetimes *lifetimes, const struct lifetime *life)
{
	u64 end_ns = life->start_ns + life->wall_ns, width;

	widen_to(lifetimes, end_ns);
	width = lifetimes->column_ns;
	for (u64 at = life->start_ns / width; at <= end_ns / width; at++) {
		u64 from = max_u64(at * width, life->start_ns);

		lifetimes->runnable_ns[at] += lifetime_busyness(life) *
					      (double)min_u64(end_ns - from, width - from % width);
	}
}

int lifetimes_add(struct lifetimes *lifetimes, const struct record *record)
{
	struct vec *longest = &lifetimes->longest;
	const struct value *argv;
	struct lifetime *life;
	char *command;

	if (!record_is(record, T_process) || !record_number(record, F_wall_ns))
		return 0;
	if (longest->count == MAX_KEPT) {
		vec_sort_by(longest, struct lifetime, wall_ns, vec_descending);
		while (longest->count > MAX_KEPT / 2)
			free(longest->items[--longest->count]);
	}
	argv = record_get(record, F_argv);
	command = argv->number ? command_line_keep_end(argv->texts, argv->number,
						       record_number(record, F_argv_truncated),
						       COMMAND_WIDTH) :
				 strdup("");
	life = command ? vec_push_new(longest, sizeof(*life) + strlen(command) + 1) : NULL;
	if (life) {
		*life = (struct lifetime){
			.start_ns = record_number(record, F_start_ns),
			.wall_ns = record_number(record, F_wall_ns),
			.runnable_ns = record_number(record, F_oncpu_ns) +
				       record_number(record, F_wait_ns),
			.oncpu_ns = record_number(record, F_oncpu_ns),
			.pid = record_number(record, F_pid),
			.id = record_number(record, F_proc_id),
			.parent_id = record_number(record, F_parent_id),
			.exited = record_has(record, F_status),
			.comm = comm_of(record_text(record, F_comm)),
		};
		stpcpy(life->command, command);
		spread(lifetimes, life);
		lifetimes->processes++;
		lifetimes->ended += life->exited || record_has(record, F_signal);
		lifetimes->last_start_ns = max_u64(lifetimes->last_start_ns, life->start_ns);
	}
	free(command);
	return life ? 0 : -ENOMEM;
}

void lifetimes_finish(struct lifetimes *lifetimes, u64 timeframe_ns)
{
	size_t columns, first = 0;

	widen_to(lifetimes, timeframe_ns);
	columns = lifetimes->columns = timeframe_ns / lifetimes->column_ns;
	for (size_t at = 0; at <= columns; at++) {
		if (at < columns &&
		    lifetimes->runnable_ns[at] < SERIAL * (double)lifetimes->column_ns)
			continue;
		if (at - first >= columns / STRETCH_PARTS)
			memset(lifetimes->serial + first, true, at - first);
		first = at + 1;
	}
}

void lifetimes_clear(void *state)
{
	vec_clear(&((struct lifetimes *)state)->longest, free);
}
