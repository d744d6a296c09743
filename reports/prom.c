// SPDX-License-Identifier: MIT
/* Prometheus's text format, for node_exporter's textfile collector: sums since the run began. */
#include <string.h>

#include "records/aggregator.h"
#include "records/framing.h"
#include "reports/reports.h"
#include "util/duration.h"
#include "util/text.h"

#define PREFIX "procstat_"
#define MAX_COMMS 100 /* distinct values for one label name; the rest become "(other)" */
#define MAX_NAMED_GROUPS 250
#define GONE_NS                                                                           \
	(900 * NS_PER_S) /* a group that has had no record for this long loses its series \
			  */
#define FIRST_BOUND 8	 /* histogram bounds are 2^8 to 2^35 ns: 256 ns to 34 s */
#define LAST_BOUND 35
#define BOUNDS (LAST_BOUND - FIRST_BOUND + 1)
#define NUMBER_SIZE 24

_Static_assert(COMM_SIZE <= NUMBER_SIZE, "a label's buffer holds a number or a comm");

enum {
	LABELS, /* as written, because two different names can be escaped to the same text */
	VALUE,
	HISTOGRAM, /* a count for each bound, and one for what lies above the last */
	GROUPS, /* this and the next are the keys in `groups` of its LABEL_GROUP values, if it has
		   any */
};

/* Each record is turned into records of this type, and a time series is their sum. */
static const struct field series_fields[] = {
	[LABELS] = NAME_FIELD(F_labels),
	[VALUE] = { F_value, FIELD_NUMBER, ROLE_COUNTER },
	[HISTOGRAM] = { F_histogram, FIELD_NUMBERS, ROLE_SUM },
	[GROUPS] = { F_group },
	[GROUPS + 1] = { F_by_group },
};

static const struct record_type series_type = RECORD_TYPE(T_series, series_fields);

struct named_group {
	u64 key;
	u64 seen_ns; /* into the run */
};

struct prom_state {
	char *target; /* the label that every series has */
	char *info;   /* the labels of procstat_info */
	u64 started;
	u64 updated;
	bool over;
	bool gauges_stale; /* they are of a timeframe that has closed */
	struct map series; /* by a metric's name, a struct aggregator of its time series */
	/* Has a key (label name, comm) for each value in use. (label name, 0) counts them. */
	struct map comms;
	bool has_groups;
	struct map groups; /* by each name in use, a struct named_group */
	u64 elapsed_ns;
};

/* Metrics of the run itself. A summary-only run has no intervals, so it uses the `end` record. */
static const struct metric own_metrics[] = {
	{ "measured_seconds_total", T_interval, F_span_ns, "Time that the figures cover." },
	{ "measured_seconds_total", T_end, F_span_ns },
	{ "lost_total", T_interval, F_lost, "What the figures lack.", { { "cause", F_lost } } },
	{ "lost_total", T_end, F_lost, NULL, { { "cause", F_lost } } },
	{ 0 },
};

static bool is_histogram(const struct metric *metric)
{
	return metric->field == F_buckets;
}

static bool is_gauge(const struct metric *metric)
{
	return !is_histogram(metric) && !text_ends(metric->name, "_total");
}

static const char *quote(char byte)
{
	return byte == '"' ? "\\\"" : byte == '\\' ? "\\\\" : NULL;
}

/*
 * Returns the label value for @comm, keeping the number of values within MAX_COMMS. Per-CPU kernel
 * threads share one value: kworker/3:1 becomes kworker.
 */
static const char *limit_comm(struct prom_state *state, const struct label *label, const char *comm,
			      char out[NUMBER_SIZE])
{
	u64 key = map_key_of(0, label->name);
	size_t *count = map_find_or_add(&state->comms, key, 0, NULL, sizeof(*count));
	char *slash;

	snprintf(out, COMM_SIZE, "%s", comm);
	slash = strchr(out, '/');
	if (slash && slash > out && strspn(slash + 1 + (slash[1] == 'u'), "0123456789"))
		*slash = '\0';
	if (map_get(&state->comms, key, map_key_of(0, out)))
		return out;
	if (!count || *count == MAX_COMMS ||
	    !map_find_or_add(&state->comms, key, map_key_of(0, out), NULL, 1))
		return "(other)";
	++*count;
	return out;
}

/* Returns the label value for the group @name, and sets @key unless that is "(other)". */
static const char *limit_group(struct prom_state *state, const char *name, struct value *key)
{
	u64 hash = map_key_of(0, name);
	struct named_group *group =
		state->groups.count < MAX_NAMED_GROUPS ?
			map_find_or_add(&state->groups, hash, 0, NULL, sizeof(*group)) :
			map_get(&state->groups, hash, 0);

	if (!group)
		return OTHER_NAME;
	*group = (struct named_group){ hash, state->elapsed_ns };
	*key = value_number(hash);
	return name;
}

static int keep_if_named(void *groups, struct record *series)
{
	for (const struct value *key = &series->values[GROUPS]; key <= &series->values[GROUPS + 1];
	     key++)
		if (key->state == VALUE_SET && !map_get(groups, key->number, 0))
			return REVISION_DROP;
	return REVISION_KEEP;
}

/* Pods and sessions come and go, and must make room for later ones. */
static int forget_gone_groups(struct prom_state *state)
{
	struct named_group *group;
	struct aggregator *series;
	struct vec gone = { 0 };
	int result = 0;

	map_for_each(group, &state->groups)
		if (!result && group->seen_ns + GONE_NS < state->elapsed_ns)
			result = vec_push(&gone, group);
	vec_for_each(group, &gone)
		map_remove(&state->groups, group->key, 0);
	map_for_each(series, &state->series)
		if (!result && gone.count)
			result = aggregator_revise(series, keep_if_named, &state->groups);
	vec_clear(&gone, free);
	return result;
}

/* Returns NULL if @record has no value for @label. @item picks one of a field's named counts. */
static const char *label_value(struct prom_state *state, const struct label *label,
			       const struct record *record, size_t item, char out[NUMBER_SIZE])
{
	const struct value *value = record_get(record, label->field);

	if (value->state != VALUE_SET)
		return NULL;
	if (value->texts)
		return value->number ? value->texts[value->counts ? item : value->number - 1] :
				       NULL;
	if (value->text)
		return label->kind == LABEL_COMM ? limit_comm(state, label, value->text, out) :
						   value->text;
	snprintf(out, NUMBER_SIZE, "%llu", value->number);
	return out;
}

/* Returns ,name="value" for each value that is not empty, malloc'd. NULL if memory ran out. */
static char *join_labels(const struct label *labels, const char *const *values, size_t count)
{
	char *text = NULL;
	size_t size = 0;
	FILE *file = open_memstream(&text, &size);

	for (size_t i = 0; file && i < count; i++) {
		if (!values[i] || !*values[i])
			continue;
		fprintf(file, ",%s=\"", labels[i].name);
		text_write(file, values[i], quote);
		fputc('"', file);
	}
	return file ? text_close(file, &text) : NULL;
}

/* Labels @sample from @record, and adds it to the time series that has those labels. */
static int add_sample(struct prom_state *state, const struct metric *metric,
		      const struct record *record, size_t item, struct record *sample)
{
	struct aggregator *series = map_find_or_add(&state->series, map_key_of(0, metric->name), 0,
						    NULL, sizeof(*series));
	char room[METRIC_MAX_LABELS][NUMBER_SIZE], *labels;
	const char *values[METRIC_MAX_LABELS] = { 0 };
	int result;

	for (size_t i = 0; i < METRIC_MAX_LABELS && metric->labels[i].name; i++) {
		values[i] = label_value(state, &metric->labels[i], record, item, room[i]);
		if (values[i] && metric->labels[i].kind == LABEL_GROUP)
			values[i] = limit_group(state, values[i], &sample->values[GROUPS + !!i]);
	}
	labels = join_labels(metric->labels, values, METRIC_MAX_LABELS);
	sample->values[LABELS] = value_text(labels);
	result = series && labels ? aggregator_add(series, sample) : -ENOMEM;
	free(labels);
	return result;
}

/* Regroups a distribution's buckets by the bounds that are published. @counts starts as zeros. */
static struct value regroup(const struct value *buckets, u64 counts[BOUNDS + 1])
{
	for (size_t i = 0; i < buckets->number; i++) {
		size_t bound = 0;

		while (bound < BOUNDS &&
		       buckets->buckets[i].high_ns > 1ULL << (FIRST_BOUND + bound))
			bound++;
		counts[bound] += buckets->buckets[i].count;
	}
	return value_counts(NULL, counts, BOUNDS + 1);
}

static int add_record(struct prom_state *state, const struct metric *metric,
		      const struct record *record)
{
	struct value value = metric->field ? *record_get(record, metric->field) : value_number(1);
	struct record sample = { .type = &series_type };
	u64 counts[BOUNDS + 1] = { 0 };

	if (value.state == VALUE_SET && is_histogram(metric)) {
		sample.values[HISTOGRAM] = regroup(&value, counts);
		value = value_number(record_number(record, F_total_ns));
	}
	for (size_t i = 0; value.state == VALUE_SET && i < (value.counts ? value.number : 1); i++) {
		sample.values[VALUE] = value_number(value.counts ? value.counts[i] : value.number);
		if (add_sample(state, metric, record, i, &sample))
			return -ENOMEM;
	}
	return 0;
}

static bool is_by_comm(const struct metric *metric)
{
	for (size_t i = 0; i < METRIC_MAX_LABELS; i++)
		if (metric->labels[i].kind == LABEL_COMM)
			return true;
	return false;
}

static int add_to_each(struct prom_state *state, const struct metric *metric,
		       const struct record *record)
{
	for (; metric && metric->name; metric++)
		if (record_is(record, metric->type) && (!metric->takes || metric->takes(record)) &&
		    !(state->has_groups && is_by_comm(metric)) && add_record(state, metric, record))
			return -ENOMEM;
	return 0;
}

/* Sets each series of a gauge to 0, which it stays at unless the new timeframe has a record. */
static int zero_gauges(struct prom_state *state, const struct metric *metric)
{
	int result = 0;

	for (; metric && metric->name; metric++) {
		struct aggregator *all = map_get(&state->series, map_key_of(0, metric->name), 0);
		struct aggregator zeros = { 0 };
		struct record one;

		if (!all || !is_gauge(metric))
			continue;
		for (size_t cursor = 0;
		     !result && aggregator_next(all, &series_type, &cursor, &one);) {
			one.values[VALUE].number = 0;
			result = aggregator_add(&zeros, &one);
		}
		aggregator_clear(all);
		*all = zeros;
	}
	return result;
}

static int remember_start(struct prom_state *state, const struct record *start)
{
	static const struct label labels[] = {
		{ "target", F_target },	  { "version", F_version },
		{ "backend", F_backend }, { "hrtimer_source", F_hrtimer_source },
		{ "kernel", F_kernel },
	};
	const char *values[ARRAY_SIZE(labels)];

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		values[i] = record_get(start, labels[i].field)->text;
	values[0] = values[0] && *values[0] ? values[0] : "-";
	state->target = join_labels(labels, values, 1);
	state->info = join_labels(labels + 1, values + 1, ARRAY_SIZE(labels) - 1);
	state->started = start->time;
	state->has_groups = run_has_groups(start);
	return state->target && state->info ? 0 : -ENOMEM;
}

static int put(struct report *report, const struct record *record)
{
	struct prom_state *state = report->state;
	int result = record_is(record, T_start) ? remember_start(state, record) : 0;
	struct record summary;

	state->updated = record->time;
	state->over = record_is(record, T_end);
	if (!report->quiet && (state->over || record->timeframe.scope == SCOPE_TOTAL))
		return 0;
	if (record->type->scoped || record_closes(record)) {
		for (const struct view *const *view = report->views;
		     state->gauges_stale && !result && *view; view++)
			result = zero_gauges(state, (*view)->metrics);
		state->gauges_stale = record_closes(record);
	}
	if (!result && record_is(record, T_interval)) {
		result = forget_gone_groups(state);
		state->elapsed_ns += record_number(record, F_span_ns);
	}
	/* The metrics count a log record through what it adds to the summary. */
	if (record_for_summary(record, &summary))
		record = &summary;
	for (const struct view *const *view = report->views; !result && *view; view++)
		result = add_to_each(state, (*view)->metrics, record);
	return result ? result : add_to_each(state, own_metrics, record);
}

static void write_heading(FILE *file, const char *name, const char *help, const char *type)
{
	fprintf(file, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name, type);
}

static void write_seconds(FILE *file, u64 ns)
{
	fprintf(file, "%llu.%09llu", ns / NS_PER_S, ns % NS_PER_S);
}

/* Writes a series' name and labels, without the closing brace. */
static void write_series(FILE *file, const struct prom_state *state, const char *name,
			 const char *suffix, const char *labels)
{
	fprintf(file, PREFIX "%s%s{%s%s", name, suffix, state->target + 1, labels);
}

static void write_sample(FILE *file, const struct prom_state *state, const char *name,
			 const char *suffix, const char *labels, u64 number)
{
	write_series(file, state, name, suffix, labels);
	fputs("} ", file);
	if (strstr(name, "_seconds") && strcmp(suffix, "_count") != 0)
		write_seconds(file, number);
	else
		fprintf(file, "%llu", number);
	fputc('\n', file);
}

static void write_histogram(FILE *file, const struct prom_state *state, const char *name,
			    const struct value *series)
{
	const char *labels = series[LABELS].text;
	u64 count = 0;

	for (size_t bound = 0; bound <= BOUNDS; bound++) {
		count += series[HISTOGRAM].counts[bound];
		write_series(file, state, name, "_bucket", labels);
		fputs(bound < BOUNDS ? ",le=\"" : ",le=\"+Inf", file);
		if (bound < BOUNDS)
			write_seconds(file, 1ULL << (FIRST_BOUND + bound));
		fprintf(file, "\"} %llu\n", count);
	}
	write_sample(file, state, name, "_sum", labels, series[VALUE].number);
	write_sample(file, state, name, "_count", labels, count);
}

static void write_gauge(FILE *file, const struct prom_state *state, const char *name,
			const char *help, const char *labels, u64 value)
{
	write_heading(file, name, help, "gauge");
	write_sample(file, state, name, "", labels, value);
}

static void write_metrics(FILE *file, const struct prom_state *state, const struct metric *metric)
{
	for (; metric && metric->name; metric++) {
		const struct aggregator *all =
			map_get(&state->series, map_key_of(0, metric->name), 0);
		struct record one;

		if (!all || !metric->help)
			continue;
		write_heading(file, metric->name, metric->help,
			      is_histogram(metric) ? "histogram" :
			      is_gauge(metric)	   ? "gauge" :
						     "counter");
		for (size_t cursor = 0; aggregator_next(all, &series_type, &cursor, &one);) {
			if (is_histogram(metric))
				write_histogram(file, state, metric->name, one.values);
			else
				write_sample(file, state, metric->name, "", one.values[LABELS].text,
					     one.values[VALUE].number);
		}
	}
}

static void publish(const struct report *report, FILE *file)
{
	const struct prom_state *state = report->state;

	write_gauge(file, state, "info", "How the target is measured.", state->info, 1);
	write_gauge(file, state, "running", "1 until the run ends.", "", !state->over);
	write_gauge(file, state, "start_time_seconds", "When the run began.", "", state->started);
	write_gauge(file, state, "update_time_seconds",
		    "When the figures were last brought up to date.", "", state->updated);
	for (const struct view *const *view = report->views; *view; view++)
		write_metrics(file, state, (*view)->metrics);
	write_metrics(file, state, own_metrics);
}

static void series_free(void *item)
{
	aggregator_clear(item);
	free(item);
}

static void release(void *opaque)
{
	struct prom_state *state = opaque;

	free(state->target);
	free(state->info);
	map_clear(&state->series, series_free);
	map_clear(&state->comms, free);
	map_clear(&state->groups, free);
}

const struct report_ops prom_report = {
	.name = "prom",
	.state_size = sizeof(struct prom_state),
	.put = put,
	.release = release,
	.publish = publish,
};
