// SPDX-License-Identifier: MIT
#include "compare/figures.h"

#include "compare/tables.h"
#include "records/budget.h"
#include "stats/call_class.h"
#include "util/text.h"

/* A part of a figure, from one record. */
struct reading {
	const struct record *record;
	const struct compare_rule *rule;
	u32 rule_bit;
	u64 value;
	bool idle;
};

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
		*figure = (struct figure){ reading->record->type->id, reading->rule,
					   reading->rule_bit };
		memcpy(figure->name, name, size);
	}
	return figure;
}

static int add_reading(struct figures *figures, const struct reading *reading, const char *name)
{
	const struct compare_rule *rule = reading->rule;
	const struct compared_run *run = &figures->runs[figures->side];
	struct figure *figure = figure_of(figures, reading, name);
	struct figure_side *side = figure ? &figure->sides[figures->side] : NULL;
	double calls = (double)record_find(reading->record, F_count)->number;
	double sum = (double)reading->value * (rule->flags & RULE_PER_CALL ? calls : 1);

	if (!side) {
		figures->overflowed = true;
		return figures->all.count == MAX_FIGURES ? 0 : -ENOMEM;
	}
	figure->idle = reading->idle;
	if (reading->record->timeframe.scope != SCOPE_INTERVAL) {
		side->present = true;
		side->sum += sum;
		side->calls += calls;
		side->weighing_ns += (double)record_find(reading->record, rule->weighed_by)->number;
		return 0;
	}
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
	side->series->sums[run->intervals >> run->halvings] += sum;
	side->series->weights[run->intervals >> run->halvings] += calls;
	return 0;
}

/* Idle sleep is one figure whatever its reason, since more of it is no worse. */
static int add_sleep(struct figures *figures, struct reading reading, const char *comm)
{
	const struct record *record = reading.record;
	u64 blocked_ns = record_blocked_ns(record), peer_ns = record_number(record, F_peer_ns);
	u64 idle_ns = sat_sub(reading.value - blocked_ns, peer_ns);
	const char *call = record_get(record, F_syscall)->text;
	char name[FIGURE_NAME_SIZE];

	if (call && record->timeframe.scope == SCOPE_TOTAL) {
		double *idleness = map_find_or_add(&figures->idleness, map_key_of(0, call), 0, NULL,
						   sizeof(*idleness));

		if (!idleness)
			return -ENOMEM;
		*idleness += (double)idle_ns - (double)blocked_ns - (double)peer_ns;
	}
	reading.value = blocked_ns;
	reading.idle = !record_has(record, F_reason);
	text_format(name, sizeof(name), "%s: %s", comm,
		    reading.idle ? "asleep" : record_text(record, F_reason));
	if (blocked_ns && add_reading(figures, &reading, name))
		return -ENOMEM;
	reading.value = peer_ns;
	reading.idle = false;
	text_format(name, sizeof(name), "%s: peer", comm);
	if (peer_ns && add_reading(figures, &reading, name))
		return -ENOMEM;
	reading.value = idle_ns;
	reading.idle = true;
	text_format(name, sizeof(name), "%s: idle", comm);
	return idle_ns ? add_reading(figures, &reading, name) : 0;
}

static int apply(struct figures *figures, const struct compare_rule *rule,
		 const struct record *record, const char *name)
{
	u32 bit = 1U << (rule - comparison_of(record->type->id)->rules);
	struct reading reading = { record, rule, bit, record_number(record, rule->field),
				   record_find(record, F_idle)->number };
	struct compared_run *run = &figures->runs[figures->side];

	if (!record_has(record, rule->field)) {
		run->unmeasured[record->type->id] |= rule->flags & RULE_PER_CALL ? 0 : bit;
		return 0;
	}
	run->measured[record->type->id] |= bit;
	if (record_is(record, T_sleep))
		return add_sleep(figures, reading, name);
	if (rule->flags & RULE_BY_PROCESS && add_reading(figures, &reading, WHOLE_TARGET))
		return -ENOMEM;
	return add_reading(figures, &reading, name);
}

static int begin_run(struct compared_run *run, const struct record *start)
{
	int result = aggregator_add(&run->start_copy, start);

	run->start.type = start->type;
	aggregator_find(&run->start_copy, &run->start);
	run->start.time = start->time;
	return result;
}

static void end_interval(struct figures *figures, const struct record *interval)
{
	struct compared_run *run = &figures->runs[figures->side];
	struct figure *figure;

	run->lengths.weights[run->intervals++ >> run->halvings] +=
		(double)record_number(interval, F_span_ns);
	if (run->intervals >> run->halvings < MAX_BATCHES)
		return;
	run->halvings++;
	series_halve(&run->lengths);
	vec_for_each(figure, &figures->all) {
		if (figure->sides[figures->side].series)
			series_halve(figure->sides[figures->side].series);
	}
}

/* A few hidden switches are usual, and slow calls are lost only from the log. */
static void end_run(struct compared_run *run, const struct record *end)
{
	const struct value *lost = record_get(end, F_lost);

	run->timeframe_ns = record_number(end, F_span_ns);
	for (size_t i = 0; i < lost->number; i++)
		run->lossy |=
			lost->counts[i] && !text_lists("switches slow_calls events", lost->texts[i],
						       strlen(lost->texts[i]));
}

int figures_add(struct figures *figures, const struct record *record)
{
	const struct comparison *comparison = comparison_of(record->type->id);
	char name[FIGURE_NAME_SIZE] = "-";

	if (figures->side == SIDES)
		return 0;
	if (record_is(record, T_start))
		return begin_run(&figures->runs[figures->side], record);
	if (record_is(record, T_interval))
		end_interval(figures, record);
	if (record_is(record, T_end))
		end_run(&figures->runs[figures->side++], record);
	if (!comparison)
		return 0;
	if (comparison->name)
		comparison->name(record, name);
	else
		text_format(name, sizeof(name), "%s", record_text(record, comparison->named_by));
	for (const struct compare_rule *rule = comparison->rules; rule->field; rule++)
		if (apply(figures, rule, record, name))
			return -ENOMEM;
	return 0;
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
}
