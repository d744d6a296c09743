// SPDX-License-Identifier: MIT
/* The `stack` record: the time that a process or a thread spent in one stack, in one activity. */
#include "stats/profile_shares.h"
#include "records/stack.h"
#include "util/duration.h"
#include "util/text.h"
#include "views/fields.h"
#include "views/profile_table.h"

static const struct field fields[] = {
	OWNER_FIELDS,
	NAME_FIELD(F_state),
	KIND_FIELDS,
	{ F_idle, FIELD_FLAG },
	{ F_frames, FIELD_LIST },
	{ F_kernel_frames, FIELD_NUMBER },
	{ F_caller, FIELD_TEXT },
	{ F_complete, FIELD_FLAG },
	{ F_samples, FIELD_NUMBER },
	{ F_total_ns, FIELD_NUMBER },
};

/* Running time goes to a stack's last function, and any other time to its caller. */
static void name_stack(const struct record *record, char out[FIGURE_NAME_SIZE])
{
	const char *caller = record_get(record, F_caller)->text;
	const struct named_frame *last;
	struct stack_path path;

	stack_path_of(&path, record, 0);
	last = &path.frames[path.count - 1];
	if (stack_is_running(record))
		text_format(out, FIGURE_NAME_SIZE, "%s%s", last->name,
			    last->in_kernel ? " [k]" : "");
	else
		text_format(out, FIGURE_NAME_SIZE, "%s (%s)", caller ? caller : NO_STACK_NAME,
			    path.activity);
}

// clang-format off
static const struct comparison comparison = {
	6, "The profile, which has no intervals to judge by", .name = name_stack, .figure_label = "self",
	.rules = LIST_OF(compare_rule, { F_total_ns, RULE_BAD }),
};
// clang-format on

static const struct record_type type = RECORD_TYPE(T_stack, fields, .comparison = &comparison);

static void put_share(void *opaque, const struct stack_share *share)
{
	const struct view_context *context = opaque;
	const struct stack *stack = stack_table_at(&context->ledger->stacks, share->stack);
	bool asleep = share->activity != ACTIVITY_RUNNING && share->activity != ACTIVITY_WAITING;
	struct record record = { &type };
	struct syscall_name call;

	fill_owner(&record, context, &share->owner);
	record_set(&record, F_state,
		   asleep			       ? "sleeping" :
		   share->activity == ACTIVITY_RUNNING ? "running" :
							 "waiting");
	fill_kind(&record, asleep ? share->activity : 0, &call);
	record_set(&record, F_idle, asleep && share->activity & KIND_IDLE);
	record_set(&record, F_frames,
		   stack ? value_list(stack->frames, stack->count) : value_list(NULL, 0));
	record_set(&record, F_kernel_frames, stack ? stack->kernel_frames : 0);
	record_set(&record, F_caller, stack ? stack->caller : NULL);
	record_set(&record, F_complete, stack && stack->complete);
	record_set(&record, F_samples, share->samples);
	record_set(&record, F_total_ns, share->ns);
	sink_put(context->sink, &record);
}

static int put_records(const struct view_context *context, struct timeframe timeframe)
{
	if (timeframe.scope != SCOPE_TOTAL)
		return 0;
	return shares_divide(context->ledger, NS_PER_S / config_rate(context->config), put_share,
			     (void *)context);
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
	.put_records = put_records,
	.types = { &type },
	.presenter = { sizeof(struct profile_table), profile_table_put, profile_table_release },
	.options = LIST_OF(option_spec,
		{ "profile", 0, OPTION_VIEW, .help = "sample stacks, of running and sleeping threads alike" },
		{ "rate", 0, OPTION_TEXT, SETTING(rate), "HZ",
		  "samples a second for each thread (default 99)" }),
	.layouts = LIST_OF(layout,
		{
			.type = T_row, .whole = true, .percent_of = F_activity_ns,
			.title = "Profile: the heaviest functions, in % of each activity",
			.columns = {
				{ "TIME", F_time_ns, COLUMN_LENGTH }, { "SELF%", F_self_ns, COLUMN_PERCENT },
				{ "TOTAL%", F_total_ns, COLUMN_PERCENT }, { "FUNCTION", F_name, COLUMN_BRANCH },
			},
		},
		REMARKS()),
};
// clang-format on
