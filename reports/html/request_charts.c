// SPDX-License-Identifier: MIT
/* The page's charts of rate and latency over time, for the addresses that took the most time. */
#include "records/labels.h"
#include "reports/html/chart.h"
#include "reports/html/section.h"

#define MOST_DRAWN 4	 /* of served addresses, and of peers */
#define MOST_SERIES 1024 /* more than a run has; only an edited file is cut short */

struct turns {
	u64 count;
	u64 total_ns;
	u64 queued_ns;
	u64 p99_ns; /* the highest of the column's intervals */
};

/* The `request` or `peer` records that have one label. */
struct series {
	enum type_id type;
	u64 total_ns;
	char label[ENDPOINT_LABEL_SIZE];
	struct turns columns[CHART_COLUMNS];
};

struct request_charts {
	struct chart_columns columns;
	struct vec series;
	struct map by_label;
	struct plot plot; /* of the chart that is being drawn */
};

enum latency_layer {
	LAYER_QUEUED,
	LAYER_REST,
	LAYER_P99,
};

static struct turns turns_sum(struct turns a, struct turns b)
{
	return (struct turns){ a.count + b.count, a.total_ns + b.total_ns,
			       a.queued_ns + b.queued_ns, max_u64(a.p99_ns, b.p99_ns) };
}

static void halve(struct turns columns[CHART_COLUMNS])
{
	for (size_t at = 0; at < CHART_COLUMNS; at++)
		columns[at] = 2 * at < CHART_COLUMNS ?
				      turns_sum(columns[2 * at], columns[2 * at + 1]) :
				      (struct turns){ 0 };
}

static int add_turns(struct request_charts *charts, const struct record *record)
{
	struct turns more = { record_number(record, F_count), record_number(record, F_total_ns),
			      record_find(record, F_queued_ns)->number,
			      record_number(record, F_p99_ns) };
	size_t column = chart_open_column(&charts->columns);
	char label[ENDPOINT_LABEL_SIZE];
	u64 key = map_key_of(0, endpoint_label(label, record));
	struct series *series;

	if (!more.count || (charts->series.count == MOST_SERIES &&
			    !map_get(&charts->by_label, key, record->type->id)))
		return 0;
	series = map_find_or_add(&charts->by_label, key, record->type->id, &charts->series,
				 sizeof(*series));
	if (!series)
		return -ENOMEM;
	series->type = record->type->id;
	series->total_ns += more.total_ns;
	stpcpy(series->label, label);
	series->columns[column] = turns_sum(series->columns[column], more);
	return 0;
}

static int add(void *state, const struct record *record)
{
	struct request_charts *charts = state;
	struct series *series;

	if (record_is(record, T_interval) && chart_close_interval(&charts->columns, record)) {
		vec_for_each(series, &charts->series)
			halve(series->columns);
	}
	if (record->timeframe.scope == SCOPE_INTERVAL &&
	    (record_is(record, T_request) || record_is(record, T_peer)))
		return add_turns(charts, record);
	return 0;
}

static void draw_titled(struct chart chart, const struct plot *plot, const struct series *series,
			const char *figure)
{
	char title[ENDPOINT_LABEL_SIZE + 16];

	snprintf(title, sizeof(title), "%s: %s", series->label, figure);
	chart_fit(&chart, plot);
	chart_draw(&chart, plot, title);
}

/* @chart has the layers of latency. */
static void draw_series(struct chart chart, struct plot *plot, const struct series *series)
{
	struct chart rate = chart;

	rate.unit = CHART_RATE;
	memset(rate.layers, 0, sizeof(rate.layers));
	rate.layers[0] = (struct chart_layer){ "rate", "other" };
	for (size_t at = 0; at < CHART_COLUMNS; at++)
		plot->ns[at][0] = series->columns[at].count;
	draw_titled(rate, plot, series, "rate");
	for (size_t at = 0; at < CHART_COLUMNS; at++) {
		const struct turns *turns = &series->columns[at];
		u64 count = max_u64(turns->count, 1);

		plot->ns[at][LAYER_QUEUED] = turns->queued_ns / count;
		plot->ns[at][LAYER_REST] = sat_sub(turns->total_ns, turns->queued_ns) / count;
		plot->ns[at][LAYER_P99] = turns->p99_ns;
	}
	draw_titled(chart, plot, series, "latency");
}

static void draw_side(struct chart chart, struct request_charts *charts, enum type_id type,
		      const char *heading)
{
	const struct series *series;
	size_t count = 0;

	vec_for_each(series, &charts->series) {
		if (series->type != type || count++ >= MOST_DRAWN)
			continue;
		if (count == 1) {
			fprintf(chart.file, "<h2>%s</h2>\n", heading);
			chart_draw_legend(&chart, "Latency:");
			fputs("<div class=charts>\n", chart.file);
		}
		draw_series(chart, &charts->plot, series);
	}
	if (count)
		fputs("</div>\n", chart.file);
	if (count > MOST_DRAWN)
		fprintf(chart.file, "<p class=legend>These %d of %zu took the most time.</p>\n",
			MOST_DRAWN, count);
}

static void draw(FILE *file, void *state, u64 started, u64 timeframe_ns)
{
	struct request_charts *charts = state;
	struct chart chart;

	if (!charts->columns.intervals)
		return;
	vec_sort_by(&charts->series, struct series, total_ns, vec_descending);
	chart = chart_of(file, &charts->columns, started);
	chart.unit = CHART_DURATION;
	chart.layers[LAYER_QUEUED] = (struct chart_layer){ "mean queued", "queued" };
	chart.layers[LAYER_REST] = (struct chart_layer){ "mean served", "run" };
	chart.layers[LAYER_P99] = (struct chart_layer){
		charts->columns.halvings ? "highest P99 of an interval" : "P99", "wait", true
	};
	draw_side(chart, charts, T_request, "Requests over time");
	chart.layers[LAYER_QUEUED].name = NULL;
	chart.layers[LAYER_REST] = (struct chart_layer){ "mean", "peer" };
	draw_side(chart, charts, T_peer, "Calls over time");
}

static void release(void *state)
{
	struct request_charts *charts = state;

	vec_clear(&charts->series, free);
	map_clear(&charts->by_label, NULL);
}

const struct section request_charts_section = { sizeof(struct request_charts), add, draw, release };
