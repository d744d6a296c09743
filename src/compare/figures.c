// SPDX-License-Identifier: MIT
#include "compare/figures.h"

#include "compare/tables.h"
#include "records/framing.h"
#include "stats/call_class.h"
#include "util/text.h"

/* A part of a figure, from one record. */
struct reading {
	enum type_id subject;
	const struct compare_rule *rule;
	bool of_interval;
	double value;
	double calls;
	double weighing_ns;
	u64 longest_ns;
	bool idle;
};

static u32 bit_of(const struct reading *reading)
{
	return 1U << (reading->rule - comparison_of(reading->subject)->rules);
}

static struct figure *figure_of(struct figures *figures, const struct reading *reading,
				const char *name)
{
	size_t size = strlen(name) + 1;
	u64 key = map_key_of(size, name), rule = (uintptr_t)reading->rule;
	struct figure *figure = map_get(&figures->by_name, key, rule);

	if (figure || figures->all.count == MAX_FIGURES)
		return figure;
	figure = map_find_or_add(&figures->by_name, key, rule, &figures->all,
				 sizeof(*figure) + size);
	if (figure) {
		*figure = (struct figure){ reading->subject, reading->rule, bit_of(reading) };
		memcpy(figure->name, name, size);
	}
	return figure;
}

/* If @subject has no rule for @field, the rule that is returned has no field. */
static const struct compare_rule *rule_for(enum type_id subject, enum field_id field)
{
	const struct compare_rule *rule = comparison_of(subject)->rules;

	while (rule->field && rule->field != field)
		rule++;
	return rule;
}

const struct figure *figure_mean(const struct figures *figures, const struct figure *figure)
{
	return map_get(&figures->by_name, map_key_of(strlen(figure->name) + 1, figure->name),
		       (uintptr_t)rule_for(figure->subject, F_mean_ns));
}

/* The batch that the samples now being read go to. */
static size_t open_batch(const struct figures *figures)
{
	const struct compared_run *run = &figures->runs[figures->side];

	return (samples_are_runs(figures) ? run->files_read : run->intervals) >> run->halvings;
}

static int add_sample(struct figures *figures, struct figure_side *side,
		      const struct reading *reading, double sum)
{
	if (!side->series && figures->series_count == MAX_SERIES) {
		figures->overflowed = true;
		return 0;
	}
	if (!side->series) {
		side->series = calloc(1, sizeof(*side->series));
		figures->series_count++;
	}
	if (!side->series)
		return -ENOMEM;
	side->series->sums[open_batch(figures)] += sum;
	side->series->weights[open_batch(figures)] += reading->calls;
	if (reading->longest_ns)
		series_note_longest(side->series, figures->runs[figures->side].intervals,
				    reading->longest_ns);
	return 0;
}

static int add_reading(struct figures *figures, const struct reading *reading, const char *name)
{
	struct figure *figure = figure_of(figures, reading, name);
	struct figure_side *side = figure ? &figure->sides[figures->side] : NULL;
	double sum = reading->value * (reading->rule->flags & RULE_PER_CALL ? reading->calls : 1);

	if (!side) {
		figures->overflowed = true;
		return figures->all.count == MAX_FIGURES ? 0 : -ENOMEM;
	}
	figures->runs[figures->side].measured[reading->subject] |= bit_of(reading);
	figure->idle = reading->idle;
	if (!reading->of_interval) {
		side->present = true;
		side->sum += sum;
		side->calls += reading->calls;
		side->weighing_ns += reading->weighing_ns;
	}
	return reading->of_interval == samples_are_runs(figures) ?
		       0 :
		       add_sample(figures, side, reading, sum);
}

/* Idle sleep is one figure whatever its reason, since more of it is no worse. */
static int add_sleep(struct figures *figures, struct reading reading, const struct record *record,
		     const char *comm)
{
	u64 blocked_ns = record_blocked_ns(record), peer_ns = record_number(record, F_peer_ns);
	u64 idle_ns = sat_sub(record_number(record, F_sleep_ns) - blocked_ns, peer_ns);
	const char *call = record_get(record, F_syscall)->text;
	char name[FIGURE_NAME_SIZE];

	if (call && record->timeframe.scope == SCOPE_TOTAL) {
		double *idleness = map_find_or_add(&figures->idleness, map_key_of(0, call), 0, NULL,
						   sizeof(*idleness));

		if (!idleness)
			return -ENOMEM;
		*idleness += (double)idle_ns - (double)blocked_ns - (double)peer_ns;
	}
	reading.value = (double)blocked_ns;
	reading.idle = !record_has(record, F_reason);
	text_format(name, sizeof(name), "%s: %s", comm,
		    reading.idle ? "asleep" : record_text(record, F_reason));
	if (blocked_ns && add_reading(figures, &reading, name))
		return -ENOMEM;
	reading.value = (double)peer_ns;
	reading.idle = false;
	text_format(name, sizeof(name), "%s: peer", comm);
	if (peer_ns && add_reading(figures, &reading, name))
		return -ENOMEM;
	reading.value = (double)idle_ns;
	reading.idle = true;
	text_format(name, sizeof(name), "%s: idle", comm);
	return idle_ns ? add_reading(figures, &reading, name) : 0;
}

static int apply(struct figures *figures, const struct compare_rule *rule,
		 const struct record *record, const char *name)
{
	struct compared_run *run = &figures->runs[figures->side];
	struct reading reading = {
		record->type->id,
		rule,
		record->timeframe.scope == SCOPE_INTERVAL,
		.value = (double)record_number(record, rule->field),
		.calls = (double)record_find(record, F_count)->number,
		.weighing_ns = (double)record_find(record, rule->weighed_by)->number,
		.longest_ns =
			rule->flags & RULE_PER_CALL ? record_find(record, F_max_ns)->number : 0,
		.idle = record_find(record, F_idle)->number,
	};

	if (!record_has(record, rule->field)) {
		run->unmeasured[reading.subject] |=
			rule->flags & RULE_PER_CALL ? 0 : bit_of(&reading);
		return 0;
	}
	run->measured[reading.subject] |= bit_of(&reading);
	if (record_is(record, T_sleep))
		return add_sleep(figures, reading, record, name);
	if (rule->flags & RULE_BY_PROCESS && add_reading(figures, &reading, WHOLE_TARGET))
		return -ENOMEM;
	return add_reading(figures, &reading, name);
}

/* Adds a figure of the whole target that no record has: @sum for each of @calls. */
static int derive(struct figures *figures, enum type_id subject, enum field_id field,
		  const struct record *closing, u64 sum, u64 calls)
{
	return add_reading(figures,
			   &(struct reading){ subject, rule_for(subject, field),
					      record_is(closing, T_interval),
					      (double)sum / (double)calls, (double)calls },
			   WHOLE_TARGET);
}

static int begin_run(struct compared_run *run, const struct record *start)
{
	if (run->files_read)
		return 0;
	if (aggregator_add(&run->start_copy, start))
		return -ENOMEM;
	run->start.type = start->type;
	aggregator_find(&run->start_copy, &run->start);
	run->start.time = start->time;
	return 0;
}

/* @count is that of the side's samples, which is about to grow. */
static void end_sample(struct figures *figures, const struct record *closing, u64 count)
{
	struct compared_run *run = &figures->runs[figures->side];
	struct figure *figure;

	run->lengths.weights[open_batch(figures)] += (double)record_number(closing, F_span_ns);
	for (enum yardstick which = 0; which < YARDSTICKS; which++) {
		run->timings[which].sums[open_batch(figures)] +=
			(double)record_number(closing, yardstick_fields[which].ns);
		run->timings[which].weights[open_batch(figures)] +=
			(double)record_number(closing, yardstick_fields[which].count);
	}
	if ((count + 1) >> run->halvings < MAX_BATCHES)
		return;
	run->halvings++;
	series_halve(&run->lengths);
	for (enum yardstick which = 0; which < YARDSTICKS; which++)
		series_halve(&run->timings[which]);
	vec_for_each(figure, &figures->all) {
		if (figure->sides[figures->side].series)
			series_halve(figure->sides[figures->side].series);
	}
}

/* A few hidden switches are usual, and slow calls are lost only from the log. */
static int end_run(struct figures *figures, const struct record *end)
{
	struct compared_run *run = &figures->runs[figures->side];
	const struct value *lost = record_get(end, F_lost);
	u64 span_ns = record_number(end, F_span_ns), oncpu_ns = record_number(end, F_oncpu_ns);

	if (!strcmp(record_text(&run->start, F_target_kind), "command") && !end_is_rebuilt(end) &&
	    (derive(figures, T_command, F_wall_ns, end, span_ns, 1) ||
	     (record_has(end, F_oncpu_ns) &&
	      derive(figures, T_command, F_oncpu_ns, end, oncpu_ns, 1))))
		return -ENOMEM;
	if (samples_are_runs(figures))
		end_sample(figures, end, run->files_read);
	run->timeframe_ns += span_ns;
	run->oncpu_ns += oncpu_ns;
	for (enum yardstick which = 0; which < YARDSTICKS; which++) {
		run->yardsticks[which].ns += record_number(end, yardstick_fields[which].ns);
		run->yardsticks[which].count += record_number(end, yardstick_fields[which].count);
	}
	for (size_t i = 0; i < lost->number; i++)
		run->lossy |=
			lost->counts[i] && !text_lists("switches slow_calls events", lost->texts[i],
						       strlen(lost->texts[i]));
	figures->side += ++run->files_read == run->files;
	return 0;
}

static int close_timeframe(struct figures *figures, const struct record *closing)
{
	struct compared_run *run = &figures->runs[figures->side];
	struct request_sums requests = figures->requests;

	figures->requests = (struct request_sums){ 0 };
	if (requests.count && derive(figures, T_request, F_oncpu_ns, closing,
				     record_number(closing, F_oncpu_ns), requests.count))
		return -ENOMEM;
	if (requests.budgeted &&
	    derive(figures, T_request, F_sleep_ns, closing, requests.sleep_ns, requests.budgeted))
		return -ENOMEM;
	if (record_is(closing, T_end))
		return end_run(figures, closing);
	if (!samples_are_runs(figures))
		end_sample(figures, closing, run->intervals);
	run->intervals++;
	return 0;
}

static int add_figures(void *context, const struct record *record)
{
	const struct comparison *comparison = comparison_of(record->type->id);
	char name[FIGURE_NAME_SIZE] = "-";

	if (!comparison)
		return 0;
	if (comparison->name)
		comparison->name(record, name);
	else
		text_format(name, sizeof(name), "%s", record_text(record, comparison->named_by));
	for (const struct compare_rule *rule = comparison->rules; rule->field; rule++)
		if (!(rule->flags & RULE_DERIVED) && apply(context, rule, record, name))
			return -ENOMEM;
	return 0;
}

static void add_total(struct compared_run *run, const struct record *total)
{
	budget_add(&run->budget, total);
	if (record_is(total, T_request))
		run->serving_ns += sat_sub(record_number(total, F_total_ns),
					   record_number(total, F_queued_ns));
}

int figures_add(struct figures *figures, const struct record *record)
{
	if (figures->side == SIDES)
		return 0;
	if (stack_book_read(&figures->stacks, record, add_figures, figures))
		return -ENOMEM;
	if (record_is(record, T_start))
		return begin_run(&figures->runs[figures->side], record);
	if (record_closes(record))
		return close_timeframe(figures, record);
	if (record_is(record, T_request))
		figures->requests.count += record_number(record, F_count);
	if (record_is(record, T_request_budget)) {
		figures->requests.budgeted += record_number(record, F_requests);
		figures->requests.sleep_ns += record_number(record, F_sleep_ns);
	}
	if (record->timeframe.scope == SCOPE_TOTAL)
		add_total(&figures->runs[figures->side], record);
	return add_figures(figures, record);
}

bool figure_is_idle(const struct figures *figures, const struct figure *figure)
{
	const double *idleness = map_get(&figures->idleness, map_key_of(0, figure->name), 0);

	if (!(figure->rule->flags & RULE_ASLEEP))
		return figure->idle;
	return idleness ? *idleness > 0 : call_sleeps_idly(figure->name);
}

static void figure_free(void *item)
{
	for (enum side side = 0; side < SIDES; side++)
		free(((struct figure *)item)->sides[side].series);
	free(item);
}

void figures_clear(struct figures *figures)
{
	for (enum side side = 0; side < SIDES; side++)
		aggregator_clear(&figures->runs[side].start_copy);
	vec_clear(&figures->all, figure_free);
	map_clear(&figures->by_name, NULL);
	map_clear(&figures->idleness, free);
	stack_book_clear(&figures->stacks);
}
