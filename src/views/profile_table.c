// SPDX-License-Identifier: MIT
#include "views/profile_table.h"

#include "records/budget.h"
#include "records/framing.h"
#include "records/labels.h"
#include "records/stack.h"

#define NAME_LENGTH 50 /* the room on a line beside the figures and " [k]" */
#define WIDE_LENGTH 400
#define OFF_CPU_PARTS 4	 /* an activity other than running gets 1/4 of the rows */
#define SLIGHT_PARTS 200 /* under 1/200 of the time gets no row, unless --top is 0 */
#define SHORT_PARTS 10	 /* in a short summary, an activity needs 1/10 of the busy time */

struct profiled {
	u64 self_ns;
	u64 total_ns;
	u64 most_passed_ns; /* to any one callee */
	u64 depth;
	u64 last_stack; /* a recursive function counts once in each stack */
	bool in_kernel;
	bool shown;
	char name[];
};

struct activity {
	u64 rank;
	u64 ns;
	bool running;
	bool busy;	  /* neither idle nor waiting for a peer */
	bool awaits_work; /* idle, and not parked */
	char name[ACTIVITY_SIZE];
	struct vec functions;
	struct map by_name;
	struct map passed; /* nanoseconds, by caller and callee */
};

static const struct field row_fields[] = {
	{ F_name, FIELD_TEXT },	     { F_depth, FIELD_NUMBER },	   { F_time_ns, FIELD_NUMBER },
	{ F_self_ns, FIELD_NUMBER }, { F_total_ns, FIELD_NUMBER }, { F_activity_ns, FIELD_NUMBER },
};

static const struct record_type row_type = RECORD_TYPE(T_row, row_fields);

static struct profiled *function_of(struct activity *activity, struct named_frame frame)
{
	char name[LONGEST_FRAME_NAME];
	size_t size = strlen(function_of_frame(name, frame.name)) + 1;
	struct profiled *function = map_find_or_add(&activity->by_name, map_key_of(size, name),
						    size << 1 | frame.in_kernel,
						    &activity->functions, sizeof(*function) + size);

	if (function) {
		memcpy(function->name, name, size);
		function->in_kernel = frame.in_kernel;
	}
	return function;
}

static int pass_on(struct activity *activity, struct profiled *caller,
		   const struct profiled *callee, u64 ns)
{
	u64 *passed = map_find_or_add(&activity->passed, (uintptr_t)caller, (uintptr_t)callee, NULL,
				      sizeof(*passed));

	if (!passed)
		return -ENOMEM;
	*passed += ns;
	caller->most_passed_ns = max_u64(caller->most_passed_ns, *passed);
	return 0;
}

/* Off a CPU, every stack ends in the same few functions. So it is cut after the program's own. */
static size_t frames_shown(const struct stack_path *path, const struct record *record)
{
	char name[LONGEST_FRAME_NAME];

	for (size_t count = path->count; count && !stack_is_running(record); count--)
		if (!path->frames[count - 1].in_kernel &&
		    !strcmp(function_of_frame(name, path->frames[count - 1].name),
			    record_text(record, F_caller)))
			return count;
	return path->count;
}

static int add_frames(struct activity *activity, const struct stack_path *path, size_t count,
		      u64 serial, u64 ns)
{
	struct profiled *caller = NULL;

	for (size_t i = 0; i < count; i++) {
		struct profiled *function = function_of(activity, path->frames[i]);

		if (!function || (caller && pass_on(activity, caller, function, ns)))
			return -ENOMEM;
		if (function->last_stack != serial)
			function->total_ns += ns;
		function->last_stack = serial;
		function->depth = max_u64(function->depth, i);
		function->self_ns += i + 1 == count ? ns : 0;
		caller = function;
	}
	return 0;
}

static int add_stack(struct profile_table *table, const struct record *record)
{
	u64 ns = record_number(record, F_total_ns), samples = record_number(record, F_samples);
	bool is_idle = record_number(record, F_idle) && !stack_awaits_runtime_lock(record);
	struct activity *activity;
	struct stack_path path;

	stack_path_of(&path, record, 0);
	activity = map_find_or_add(&table->by_name, map_key_of(0, path.activity), 0,
				   &table->activities, sizeof(*activity));
	if (!activity)
		return -ENOMEM;
	snprintf(activity->name, sizeof(activity->name), "%s", path.activity);
	activity->running = stack_is_running(record);
	activity->busy = !is_idle && !record_number(record, F_peer);
	activity->awaits_work = is_idle && record_item(record) != ITEM_LOCK;
	activity->ns += ns;
	/* Idle time comes last, however long it is. */
	activity->rank = (u64)!is_idle << 63 | activity->ns / 2;
	table->samples += samples;
	table->incomplete_samples += record_number(record, F_complete) ? 0 : samples;
	return add_frames(activity, &path, frames_shown(&path, record), ++table->stacks, ns);
}

static int descending(u64 a, u64 b)
{
	return (a < b) - (a > b);
}

static int by_total(const void *first, const void *second, void *unused)
{
	const struct profiled *a = *(void *const *)first, *b = *(void *const *)second;
	int order = descending(a->total_ns, b->total_ns);

	order = order ? order : descending(a->depth, b->depth);
	return order ? order : strcmp(a->name, b->name);
}

static int by_self(const void *first, const void *second, void *unused)
{
	const struct profiled *a = *(void *const *)first, *b = *(void *const *)second;
	int order = descending(a->self_ns, b->self_ns);

	return order ? order : by_total(first, second, unused);
}

static bool has_own_time(const struct profiled *function, u64 least_ns)
{
	return function->self_ns > least_ns;
}

/* Functions such as _start have the largest totals, but only pass their time on to one callee. */
static bool divides_time(const struct profiled *function, u64 least_ns)
{
	return function->total_ns > least_ns &&
	       function->most_passed_ns < function->total_ns - function->total_ns / 10;
}

static bool has_any_time(const struct profiled *function, u64 least_ns)
{
	return function->total_ns > least_ns;
}

/* Marks the first functions that are @wanted as shown, up to @room of them. Returns how many. */
static size_t choose(const struct vec *functions, size_t room, u64 least_ns,
		     bool (*wanted)(const struct profiled *function, u64 least_ns))
{
	struct profiled *function;
	size_t chosen = 0;

	vec_for_each(function, functions) {
		if (chosen < room && !function->shown && wanted(function, least_ns)) {
			function->shown = true;
			chosen++;
		}
	}
	return chosen;
}

/* Three quarters of the rows go by self time, and the rest by total time. */
static void choose_rows(struct activity *activity, const struct presenter_context *context)
{
	size_t top = context_is_short(context) ? context->top / 3 + 1 : context->top;
	size_t room = !top ? SIZE_MAX : activity->running ? top : top / OFF_CPU_PARTS + 1;
	u64 least_ns = top ? activity->ns / (context_is_short(context) ? 50 : SLIGHT_PARTS) : 0;
	struct vec *functions = &activity->functions;

	vec_sort(functions, by_self, NULL);
	room -= choose(functions, room - room / 4, least_ns, has_own_time);
	vec_sort(functions, by_total, NULL);
	room -= choose(functions, room, least_ns, divides_time);
	choose(functions, top ? 0 : room, least_ns, has_any_time);
	vec_sort(functions, by_self, NULL);
}

static void put_row(const struct presenter_context *context, const struct activity *activity,
		    const struct profiled *function)
{
	struct record row = { &row_type };
	char name[WIDE_LENGTH + 8];

	record_set(&row, F_name, function ? name : activity->name);
	record_set(&row, F_depth, !!function);
	record_set(&row, F_time_ns, function ? function->total_ns : activity->ns);
	record_set(&row, F_activity_ns, activity->ns);
	if (function) {
		shorten_function(name, context->wide ? WIDE_LENGTH : NAME_LENGTH, function->name);
		stpcpy(name + strlen(name), function->in_kernel ? " [k]" : "");
		record_set(&row, F_self_ns, function->self_ns);
		record_set(&row, F_total_ns, function->total_ns);
	}
	sink_put(context->sink, &row);
}

/*
 * Beside threads that work, the stacks of idle ones say nothing, unless they are parked: a
 * runtime's own lock looks like that.
 */
static bool is_shown(const struct presenter_context *context, const struct activity *activity,
		     u64 busy_ns, u64 run_ns)
{
	if (!context_is_short(context))
		return !context->top || activity->ns >= busy_ns / SLIGHT_PARTS;
	return activity->ns >= busy_ns / SHORT_PARTS &&
	       (!activity->awaits_work || busy_ns < run_ns / SHORT_PARTS);
}

static void put_rows(const struct presenter_context *context, u64 run_ns)
{
	struct profile_table *table = context->state;
	const struct profiled *function;
	struct activity *activity;
	u64 busy_ns = 0;

	vec_sort_by(&table->activities, struct activity, rank, vec_descending);
	vec_for_each(activity, &table->activities)
		busy_ns += activity->busy ? activity->ns : 0;
	vec_for_each(activity, &table->activities) {
		if (!is_shown(context, activity, busy_ns, run_ns))
			continue;
		put_row(context, activity, NULL);
		choose_rows(activity, context);
		vec_for_each(function, &activity->functions) {
			if (function->shown)
				put_row(context, activity, function);
		}
	}
}

int profile_table_put(const struct presenter_context *context, const struct record *record)
{
	struct profile_table *table = context->state;

	if (record_is(record, T_stack))
		return add_stack(table, record);
	if (!record_is(record, T_end))
		return 0;
	put_rows(context, record_number(record, F_span_ns));
	if (table->samples && context_is_short(context) &&
	    table->incomplete_samples < table->samples / 20)
		return 0;
	if (table->samples)
		put_remark(context, "%llu samples; %.1f%% of their stacks are incomplete.",
			   table->samples, percent_of(table->incomplete_samples, table->samples));
	else if (end_is_rebuilt(record) && !table->stacks)
		put_remark(context, "No interval of this report has a saved profile.");
	else
		put_remark(context, "The profile has no samples.");
	return 0;
}

static void activity_free(void *item)
{
	struct activity *activity = item;

	vec_clear(&activity->functions, free);
	map_clear(&activity->by_name, NULL);
	map_clear(&activity->passed, free);
	free(activity);
}

void profile_table_release(void *state)
{
	struct profile_table *table = state;

	vec_clear(&table->activities, activity_free);
	map_clear(&table->by_name, NULL);
}
