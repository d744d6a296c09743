// SPDX-License-Identifier: MIT
/* The `finding` record: a cause of slowness in a sentence, and the command that shows more. */
#include "records/framing.h"
#include "util/command_line.h"
#include "util/text.h"
#include "views/fields.h"
#include "diagnosis/slow_cause.h"

static const struct field fields[] = {
	{ F_cause, FIELD_TEXT },
	{ F_ns, FIELD_NUMBER },
	{ F_text, FIELD_TEXT },
	{ F_next, FIELD_TEXT },
};

static const struct record_type type = RECORD_TYPE(T_finding, fields);

struct analysis {
	struct evidence evidence;
	struct slow_cause slow;
	char *slow_args; /* those that select the slow calls, quoted for a shell */
	char *target;	 /* the arguments that select it, quoted for a shell */
	char *views;	 /* the names of those that are on, with spaces between */
	bool threads;	 /* the run has rows for threads */
	bool on_bpf;
	bool has_saved; /* the records come from a file that has its findings */
};

/* A run that an earlier release saved has only the target's words, joined by spaces. */
static char *target_of(const struct record *start)
{
	const struct value *args = record_get(start, F_target_args);
	const char *kind = record_text(start, F_target_kind);

	if (record_has(start, F_target_quoted))
		return strdup(record_text(start, F_target_quoted));
	if (args->number)
		return command_line_quote(args->texts, args->number);
	return text_new("%s%s",
			!strcmp(kind, "pid")	 ? "-p " :
			!strcmp(kind, "cgroup")	 ? "--cgroup " :
			!strcmp(kind, "command") ? "-- " :
						   "",
			record_text(start, F_target));
}

/* Whether the run has the option called @name already, or its back end could not give it. */
static bool is_of_no_use(const struct analysis *analysis, const char *name, size_t length)
{
	if (text_lists("threads", name, length))
		return analysis->threads;
	if (text_lists("syscalls", name, length))
		return text_lists(analysis->views, name, length - 1);
	return text_lists(analysis->views, name, length) ||
	       (text_lists("profile", name, length) && !analysis->on_bpf);
}

static int put_finding(const struct presenter_context *context, const struct finding *finding)
{
	const struct analysis *analysis = context->state;
	const char *option = finding->options ? finding->options : "";
	struct record record = { &type };
	char *next = NULL;

	while (*option && is_of_no_use(analysis, option, strcspn(option, " "))) {
		option += strcspn(option, " ");
		option += strspn(option, " ");
	}
	if (*option) {
		next = text_new("procstat --%.*s %s%s%s", (int)strcspn(option, " "), option,
				finding->keeps_slow ? analysis->slow_args : "",
				finding->keeps_slow ? " " : "", analysis->target);
		if (!next)
			return -ENOMEM;
	}
	record_set(&record, F_cause, value_text(finding->cause));
	record_set(&record, F_ns, value_number(min_u64(finding->ns, INT64_MAX)));
	record_set(&record, F_text, value_text(finding->text));
	record_set(&record, F_next, value_text(next ? next : finding->command));
	context->sink->put(context->sink, &record);
	free(next);
	return 0;
}

static int conclude(const struct presenter_context *context)
{
	const struct analysis *analysis = context->state;
	struct finding findings[MAX_FINDINGS];
	size_t count = analysis->has_saved ? 0 : find_causes(&analysis->evidence, findings);

	if (!analysis->has_saved && analysis->slow.finding.ns)
		count = insist_on_finding(findings, count, &analysis->slow.finding);
	for (size_t i = 0; i < count; i++)
		if (put_finding(context, &findings[i]))
			return -ENOMEM;
	return 0;
}

static int analyse(const struct presenter_context *context, const struct record *record)
{
	struct analysis *analysis = context->state;

	if (record_is(record, T_start)) {
		const struct value *views = record_get(record, F_views);
		const struct value *slow = record_get(record, F_slow_args);

		analysis->on_bpf = !strcmp(record_text(record, F_backend), "bpf");
		analysis->target = target_of(record);
		analysis->views = text_join(views->texts, views->number);
		analysis->slow_args = command_line_quote(slow->texts, slow->number);
		if (!analysis->target || !analysis->views || !analysis->slow_args)
			return -ENOMEM;
	}
	if (record_is(record, T_end))
		return evidence_add(&analysis->evidence, record) ? -ENOMEM : conclude(context);
	analysis->has_saved |= record->type == &type;
	if (record->timeframe.scope == SCOPE_TOTAL && record_is(record, T_budget))
		analysis->threads = record_get(record, F_tid)->state != VALUE_ABSENT;
	slow_cause_add(&analysis->slow, record);
	return evidence_add(&analysis->evidence, record);
}

static void release(void *state)
{
	struct analysis *analysis = state;

	evidence_clear(&analysis->evidence);
	free(analysis->slow_args);
	free(analysis->target);
	free(analysis->views);
}

/* For each figure that a run can lack, the causes that only it shows. */
static const struct {
	enum type_id type;
	enum field_id field;
	const char *causes;
} blind_spots[] = {
	{ T_sleep, F_idle_ns, "locks or I/O that do not hang" },
	{ T_budget, F_user_ns, "busy code, page faults" },
	{ T_budget, F_throttled_ns, "CPU quotas" },
	{ T_budget, F_steal_ns, "stolen time" },
	{ T_cpu, F_softirq_ns, "interrupts, spawns" },
};

struct verdict {
	char backend[16];
	bool found;
	bool has_budget;
	bool has_sleepers;
	bool lacks[ARRAY_SIZE(blind_spots)];
};

/* Writes "A, B, C", or "" if the run lacks nothing. */
static void list_blind_spots(const struct verdict *verdict, char out[FINDING_SIZE])
{
	char *end = out;

	*out = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(blind_spots); i++)
		if (verdict->lacks[i])
			end = stpcpy(stpcpy(end, end == out ? "" : ", "), blind_spots[i].causes);
}

static void say_verdict(const struct presenter_context *context, const struct record *end)
{
	const struct verdict *verdict = context->state;
	bool on_bpf = !strcmp(verdict->backend, "bpf"), ran = record_number(end, F_oncpu_ns);
	char unseen[FINDING_SIZE];

	list_blind_spots(verdict, unseen);
	if (!verdict->found && !ran)
		put_remark(context, "Nothing ran.%s",
			   verdict->has_sleepers ?
				   " If there was work to do, see who is asleep, below." :
				   "");
	else if (!verdict->found && (on_bpf || !*unseen))
		put_remark(context, "No cause of slowness stands out in these figures.");
	if (*unseen && !(on_bpf && (verdict->found || !ran)))
		put_remark(context, "%s %s back end cannot see these causes: %s.",
			   on_bpf ? "On this kernel, the" : "The", verdict->backend, unseen);
	if (!verdict->found && end_is_rebuilt(end))
		put_remark(context,
			   "This report has no list of sleepers, so it cannot show hung threads.");
}

/* Says so if there is no finding, and says what the run could not have found. */
static int present(const struct presenter_context *context, const struct record *record)
{
	struct verdict *verdict = context->state;

	if (record_is(record, T_start))
		text_format(verdict->backend, sizeof(verdict->backend), "%s",
			    record_text(record, F_backend));
	verdict->found |= record->type == &type;
	verdict->has_budget |= record_is(record, T_budget);
	verdict->has_sleepers |= record_is(record, T_blocked);
	for (size_t i = 0; record->timeframe.scope == SCOPE_TOTAL && i < ARRAY_SIZE(blind_spots);
	     i++)
		verdict->lacks[i] |= record_is(record, blind_spots[i].type) &&
				     !record_has(record, blind_spots[i].field);
	if (record_is(record, T_end) && verdict->has_budget)
		say_verdict(context, record);
	return 0;
}

// clang-format off
static const struct layout layouts[] = {
	{
		.type = T_finding, .title = "Findings", .whole = true, .leads = true,
		.columns = { { "", F_text, COLUMN_PROSE }, { "Next", F_next, COLUMN_COMMAND } },
	}, {
		.type = T_remark, .whole = true, .leads = true,
		.columns = { { "", F_text, COLUMN_PROSE } },
	},
	{ 0 },
};
// clang-format on

const struct view finding_view = {
	.name = "finding",
	.types = { &type },
	.layouts = layouts,
	.analyser = { sizeof(struct analysis), analyse, release },
	.presenter = { sizeof(struct verdict), present },
};
