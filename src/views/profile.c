// SPDX-License-Identifier: MIT
/* Makes the records of records/profile_parts.h. */
#include "records/profile_parts.h"
#include "records/stack.h"
#include "util/text.h"
#include "views/fields.h"
#include "views/profile_rebuild.h"
#include "views/profile_table.h"

/* Running time goes to a stack's last function, and any other time to its caller. */
static void name_stack(const struct record *record, char out[FIGURE_NAME_SIZE])
{
	const char *caller = record_get(record, F_caller)->text;
	const struct named_frame *last;
	struct stack_path path;

	stack_path_of(&path, record, 0);
	last = &path.frames[path.count - 1];
	if (stack_is_running(record))
		text_format(out, FIGURE_NAME_SIZE, "%s%s",
			    function_of_frame((char[LONGEST_FRAME_NAME]){ 0 }, last->name),
			    last->in_kernel ? " [k]" : "");
	else
		text_format(out, FIGURE_NAME_SIZE, "%s (%s)", caller ? caller : NO_STACK_NAME,
			    path.activity);
}

/* Which stacks have had their `frames` record. */
struct written_stacks {
	struct bitset numbers;
	u64 generation;
};

static void fill_activity(struct record *record, const struct view_context *context,
			  const struct aggregate_key *key, struct syscall_name *call)
{
	u32 activity = profile_activity(key->dimension);
	bool asleep = activity != ACTIVITY_RUNNING && activity != ACTIVITY_WAITING;

	fill_owner(record, context, key);
	record_set(record, F_state,
		   asleep			? "sleeping" :
		   activity == ACTIVITY_RUNNING ? "running" :
						  "waiting");
	fill_kind(record, asleep ? activity : 0, call);
	record_set(record, F_idle, asleep && activity & KIND_IDLE);
	record_set(record, F_peer,
		   value_if(context->ledger->has_requests, asleep && activity & KIND_PEER));
}

static const struct stack *stack_of(const struct view_context *context,
				    const struct aggregate_entry *entry)
{
	return stack_table_at(&context->ledger->stacks, profile_stack(entry->key.dimension));
}

static void put_stacks(const struct view_context *context)
{
	const struct aggregate_entry *entry;

	vec_for_each(entry, &context->ledger->aggregates[VIEW_PROFILE].entries) {
		struct record record = { &stack_type };
		struct syscall_name call;

		fill_activity(&record, context, &entry->key, &call);
		fill_frames(&record, stack_of(context, entry));
		record_set(&record, F_samples, entry_sums(entry, true)[PROFILE_SAMPLES]);
		record_set(&record, F_total_ns, entry_sums(entry, true)[PROFILE_NS]);
		if (record_number(&record, F_total_ns))
			sink_put(context->sink, &record);
	}
}

static int put_frames(const struct view_context *context, const struct stack *stack)
{
	struct written_stacks *written = context->state;
	u64 generation = context->ledger->stacks.generation;
	struct record record = { &frames_type };

	if (written->generation != generation) {
		bitset_clear(&written->numbers);
		*written = (struct written_stacks){ .generation = generation };
	}
	if (!stack || bitset_has(&written->numbers, stack->number))
		return 0;
	record_set(&record, F_stack_id, stack->number);
	record_set(&record, F_generation, generation);
	fill_frames(&record, stack);
	sink_put(context->sink, &record);
	return bitset_add(&written->numbers, stack->number);
}

/* Puts the entries of one owner and activity next to each other. */
static int by_owner(const void *first, const void *second, void *unused)
{
	const struct aggregate_key *a = *(void *const *)first, *b = *(void *const *)second;
	const u64 keys[2][3] = {
		{ a->process ? a->process->id : 0, a->thread ? a->thread->id : 0,
		  profile_activity(a->dimension) },
		{ b->process ? b->process->id : 0, b->thread ? b->thread->id : 0,
		  profile_activity(b->dimension) },
	};

	return memcmp(keys[0], keys[1], sizeof(keys[0]));
}

/* @room has three numbers for each of the @sorted entries. */
static void put_samples(const struct view_context *context, struct timeframe timeframe,
			const struct vec *sorted, u64 *room)
{
	u64 *ids = room, *counts = ids + sorted->count, *times = counts + sorted->count;

	for (size_t at = 0, count = 0; at < sorted->count; at++) {
		const struct aggregate_entry *entry = sorted->items[at];
		struct record record = { &samples_type, .timeframe = timeframe };
		struct syscall_name call;

		ids[count] = profile_stack(entry->key.dimension);
		counts[count] = entry_sums(entry, false)[PROFILE_SAMPLES];
		times[count++] = entry_sums(entry, false)[PROFILE_NS];
		if (at + 1 < sorted->count &&
		    !by_owner(&sorted->items[at], &sorted->items[at + 1], NULL))
			continue;
		fill_activity(&record, context, &entry->key, &call);
		record_set(&record, F_stack_ids, value_counts(NULL, ids, count));
		record_set(&record, F_counts, value_counts(NULL, counts, count));
		record_set(&record, F_times_ns, value_counts(NULL, times, count));
		sink_put(context->sink, &record);
		count = 0;
	}
}

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	const struct vec *changed = &context->ledger->aggregates[VIEW_PROFILE].changed;
	struct aggregate_entry *entry;
	struct vec sorted = { 0 };
	u64 *room;
	int result;

	if (timeframe.scope == SCOPE_TOTAL) {
		put_stacks(context);
		return 0;
	}
	room = calloc(3 * changed->count + 1, sizeof(*room));
	result = room ? 0 : -ENOMEM;
	vec_for_each(entry, changed)
		if (!result &&
		    (vec_push(&sorted, entry) || put_frames(context, stack_of(context, entry))))
			result = -ENOMEM;
	vec_sort(&sorted, by_owner, NULL);
	if (!result)
		put_samples(context, timeframe, &sorted, room);
	vec_clear(&sorted, NULL);
	free(room);
	return result;
}

static void release(void *state)
{
	bitset_clear(&((struct written_stacks *)state)->numbers);
}

static int check(const struct config *config, struct error *error)
{
	const char *rate = config->settings.rate;

	if (rate && !config_has_view(config, VIEW_PROFILE))
		return error_set(error, -EINVAL, "add --profile",
				 "--rate says how often a profile samples, and there is none");
	if (rate && (rate[strspn(rate, "0123456789")] || !config_rate(config) ||
		     config_rate(config) > MAX_RATE))
		return error_set(error, -EINVAL, "give a whole number from 1 to 999",
				 "--rate %s: not a rate that procstat samples at", rate);
	return 0;
}

// clang-format off
const struct view profile_view = {
	.name = "profile",
	.check = check,
	.needs = NEEDS_TRACER | NEEDS_STACKS,
	.loss = { "samples", "samples of the profile that found no room, or no time to be taken" },
	.state_size = sizeof(struct written_stacks),
	.put_records = put_records,
	.release = release,
	.types = { &stack_type, &frames_type, &samples_type },
	.presenter = { sizeof(struct profile_table), profile_table_put, profile_table_release },
	.rebuilder = { sizeof(struct profile_rebuild), profile_rebuild_put, profile_rebuild_release },
	.options = LIST_OF(option_spec,
		{ "profile", 0, OPTION_VIEW, .help = "sample stacks, of running and sleeping threads alike" },
		{ "rate", 0, OPTION_TEXT, SETTING(rate), "HZ",
		  "samples a second for each thread (default 99)" }),
	.layouts = LIST_OF(layout,
		{
			.type = T_row, .keeps_all = true, .percent_of = F_activity_ns,
			.title = "Profile: the heaviest functions, in % of each activity",
			.columns = {
				{ "TIME", F_time_ns, COLUMN_LENGTH }, { "SELF%", F_self_ns, COLUMN_PERCENT },
				{ "TOTAL%", F_total_ns, COLUMN_PERCENT }, { "FUNCTION", F_name, COLUMN_BRANCH },
			},
		},
		REMARKS()),
	.comparisons = LIST_OF(comparison,
		{ T_stack, .table = 9, .title = "The profile",
		  .name = name_stack, .figure_label = "self",
		  .rules = { { F_total_ns, RULE_BAD } } }),
};
// clang-format on
