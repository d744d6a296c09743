// SPDX-License-Identifier: MIT
#include "reports/html/timeline.h"

#include <math.h>
#include <string.h>

#include "reports/html/escape.h"
#include "reports/phrases.h"

#define MAX_LANES 4096
#define FEW_LANES 4 /* more than these get small charts */
#define LEFT 46.0
#define ABOVE 8.0
#define BELOW 20.0

_Static_assert(TIMELINE_COLUMNS % 2 == 0, "columns are merged in pairs");

static const struct {
	const char *name;
	const char *field;
} layers[LAYERS] = {
	[LAYER_RUN] = { "run", "run_ns" },    [LAYER_SOFTIRQ] = { "softirq", "softirq_ns" },
	[LAYER_IRQ] = { "irq", "irq_ns" },    [LAYER_HRTIMER] = { "hrtimer", "hrtimer_ns" },
	[LAYER_WAIT] = { "wait", "wait_ns" },
};

struct chart {
	FILE *file;
	const struct timeline *timeline;
	u64 started;
	size_t columns;
	double xs[TIMELINE_COLUMNS + 1];
	double width;
	double height;
	enum layer first; /* the layers shown are from `first` up to, and not including, `end` */
	enum layer end;
	double top; /* the percentage at the top of its scale */
};

static void halve(struct lane *lane)
{
	for (size_t column = 0; column < TIMELINE_COLUMNS; column++)
		for (int layer = 0; layer < LAYERS; layer++)
			lane->ns[column][layer] = 2 * column < TIMELINE_COLUMNS ?
							  lane->ns[2 * column][layer] +
								  lane->ns[2 * column + 1][layer] :
							  0;
}

static void close_interval(struct timeline *timeline, const struct record *record)
{
	size_t column = timeline->intervals++ >> timeline->halvings;
	struct lane *lane;

	timeline->spans[column] += record_number(record, "span_ns");
	timeline->dates[column] = record->time;
	if (timeline->intervals >> timeline->halvings < TIMELINE_COLUMNS)
		return;
	timeline->halvings++;
	halve(&timeline->all);
	vec_for_each(lane, &timeline->lanes)
		halve(lane);
	for (column = 0; column < TIMELINE_COLUMNS / 2; column++) {
		timeline->spans[column] =
			timeline->spans[2 * column] + timeline->spans[2 * column + 1];
		timeline->dates[column] = timeline->dates[2 * column + 1];
	}
	memset(timeline->spans + column, 0, sizeof(timeline->spans) / 2);
}

/* Interrupt time that was not measured stays with the run time. */
static void add_figures(u64 ns[LAYERS], const struct record *record)
{
	u64 rest = record_number(record, "oncpu_ns");

	for (int layer = LAYER_RUN + 1; layer < LAYERS; layer++) {
		u64 part = record_number(record, layers[layer].field);

		ns[layer] += part;
		rest = layer == LAYER_WAIT ? rest : sat_sub(rest, part);
	}
	ns[LAYER_RUN] += rest;
}

int timeline_add(struct timeline *timeline, const struct record *record)
{
	size_t column = timeline->intervals >> timeline->halvings;
	u64 cpu = record_number(record, "cpu");
	struct lane *lane;

	if (record_is(record, "interval"))
		close_interval(timeline, record);
	if (!record_is(record, "cpu"))
		return 0;
	for (int layer = 0; layer < LAYERS; layer++)
		timeline->measured[layer] |= record_has(record, layers[layer].field);
	add_figures(record->span.scope == SCOPE_TOTAL ? timeline->totals : timeline->all.ns[column],
		    record);
	if (record->span.scope == SCOPE_TOTAL || !record_has(record, "cpu") || cpu >= MAX_LANES)
		return 0;
	lane = map_need(&timeline->lanes_by_cpu, cpu, 0, &timeline->lanes, sizeof(*lane));
	if (!lane)
		return -ENOMEM;
	lane->cpu = cpu;
	add_figures(lane->ns[column], record);
	return 0;
}

static u64 sum_of(const u64 ns[LAYERS], enum layer first, enum layer end)
{
	u64 sum = 0;

	while (first < end)
		sum += ns[first++];
	return sum;
}

static void draw_tile(FILE *file, const char *kind, const char *name, bool known, u64 ns,
		      u64 span_ns)
{
	char length[DURATION_SIZE], share[DURATION_SIZE];

	fprintf(file, "<div class='tile %s'><span>%s</span><b>%s</b><span>", kind, name,
		known ? duration_format(length, ns) : "-");
	html_text(file, "",
		  known ? phrase_figure(share, COLUMN_PERCENT, ns, span_ns) : "not measured",
		  known ? "% of a CPU</span></div>\n" : "</span></div>\n");
}

void timeline_draw_totals(FILE *file, const struct timeline *timeline, u64 span_ns)
{
	if (!timeline->measured[LAYER_WAIT])
		return;
	fputs("<div class=tiles>\n", file);
	draw_tile(file, "oncpu", "on CPU", true, sum_of(timeline->totals, LAYER_RUN, LAYER_WAIT),
		  span_ns);
	for (int layer = 0; layer < LAYERS; layer++)
		draw_tile(file, layers[layer].name, layers[layer].name, timeline->measured[layer],
			  timeline->totals[layer], span_ns);
	fputs("</div>\n", file);
}

/* The height of a layer's upper edge, in percent. The wait layer is not stacked on the others. */
static double edge(const struct chart *chart, const struct lane *lane, size_t column,
		   enum layer layer)
{
	u64 ns = sum_of(lane->ns[column], layer == LAYER_WAIT ? layer : chart->first, layer + 1);

	return percent_of(ns, chart->timeline->spans[column]);
}

/* Raises the top of the scale to fit @lane. The top and its half, both labelled, are round. */
static void fit(struct chart *chart, const struct lane *lane)
{
	double most = 0.001, unit;

	for (size_t column = 0; column < chart->columns; column++)
		for (enum layer layer = chart->first; layer < chart->end; layer++)
			most = fmax(most, edge(chart, lane, column, layer));
	unit = pow(10, floor(log10(most)));
	unit *= most / unit > 5 ? 2 : most / unit > 2 ? 1 : 0.2;
	chart->top = fmax(chart->top, ceil(most / unit) * unit);
}

static double y_of(const struct chart *chart, double percent)
{
	return chart->height - BELOW - percent / chart->top * (chart->height - BELOW - ABOVE);
}

static void draw_axes(const struct chart *chart)
{
	u64 ended = chart->timeline->dates[chart->columns - 1];
	const char *format = ended - chart->started > NS_PER_S * 3600 * 12 ? "%b %d %H:%M" : "%T";
	char time[DATE_SIZE];

	for (int step = 0; step <= 2; step++) {
		double percent = chart->top * step / 2, y = y_of(chart, percent);

		fprintf(chart->file,
			"<path class=rule d='M%g %.1fH%g'/><text x=%g y=%.1f class=end>%g%%</text>",
			LEFT, y, chart->width, LEFT - 5, y + 4, percent);
	}
	fprintf(chart->file, "<text x=%g y=%g>%s</text>", LEFT, chart->height - 4,
		phrase_time(time, format, chart->started));
	fprintf(chart->file, "<text x=%g y=%g class=end>%s</text>\n", chart->width,
		chart->height - 4, phrase_time(time, format, ended));
}

static void draw_layer(const struct chart *chart, const struct lane *lane, enum layer layer)
{
	fprintf(chart->file, "<path class=%s d='M%g %.1f", layers[layer].name, LEFT,
		y_of(chart, layer == LAYER_WAIT ? edge(chart, lane, 0, layer) : 0));
	for (size_t column = 0; column < chart->columns; column++)
		fprintf(chart->file, "V%.1fH%.1f", y_of(chart, edge(chart, lane, column, layer)),
			chart->xs[column + 1]);
	if (layer != LAYER_WAIT)
		fprintf(chart->file, "V%gZ", y_of(chart, 0));
	fputs("'/>\n", chart->file);
}

static const char *name_of(const struct timeline *timeline, enum layer layer)
{
	return layer == LAYER_RUN && !timeline->measured[layer] ? "on CPU" : layers[layer].name;
}

static bool is_shown(const struct timeline *timeline, enum layer layer)
{
	return layer == LAYER_RUN || timeline->measured[layer];
}

/* Draws an invisible rectangle over each column, with a tooltip that gives its figures. */
static void draw_tips(const struct chart *chart, const struct lane *lane)
{
	const struct timeline *timeline = chart->timeline;
	char time[DATE_SIZE], length[DURATION_SIZE];

	for (size_t column = 0; column < chart->columns; column++) {
		fprintf(chart->file, "<rect x=%.1f width=%.1f height=%g><title>%s up to %s",
			chart->xs[column], chart->xs[column + 1] - chart->xs[column],
			y_of(chart, 0), duration_format(length, timeline->spans[column]),
			phrase_time(time, "%T", timeline->dates[column]));
		for (enum layer layer = chart->first; layer < chart->end; layer++)
			if (is_shown(timeline, layer))
				fprintf(chart->file, "\n%s %s", name_of(timeline, layer),
					duration_format(length, lane->ns[column][layer]));
		fputs("</title></rect>", chart->file);
	}
}

static void draw_chart(struct chart *chart, const struct lane *lane, const char *title, bool small)
{
	const u64 *spans = chart->timeline->spans;
	double whole = 1;

	chart->width = small ? 280 : 560;
	chart->height = small ? 100 : 170;
	for (size_t column = 0; column < chart->columns; column++)
		whole += (double)spans[column];
	chart->xs[0] = LEFT;
	for (size_t column = 0; column < chart->columns; column++)
		chart->xs[column + 1] =
			chart->xs[column] + (double)spans[column] / whole * (chart->width - LEFT);
	fprintf(chart->file,
		"<figure><figcaption>%s</figcaption><svg role=img aria-label='%s' viewBox='0 0 %g %g'>",
		title, title, chart->width, chart->height);
	draw_axes(chart);
	/* Each layer is filled down to the axis, so the top one must be drawn first. */
	for (enum layer layer = LAYER_WAIT; layer-- > chart->first;)
		draw_layer(chart, lane, layer);
	if (chart->end == LAYERS)
		draw_layer(chart, lane, LAYER_WAIT);
	if (!small)
		draw_tips(chart, lane);
	fputs("</svg></figure>\n", chart->file);
}

/* Draws a chart for each CPU. They share a scale, so that they can be compared by eye. */
static void draw_lanes(struct chart chart, struct vec *lanes)
{
	bool small = lanes->count > FEW_LANES;
	const struct lane *lane;
	char title[32];

	vec_sort_by(lanes, struct lane, cpu, vec_ascending);
	vec_for_each(lane, lanes)
		fit(&chart, lane);
	fprintf(chart.file, "<div class='charts%s'>\n", small ? " small" : "");
	vec_for_each(lane, lanes) {
		snprintf(title, sizeof(title), "CPU %llu", lane->cpu);
		draw_chart(&chart, lane, title, small);
	}
	fputs("</div>\n", chart.file);
}

void timeline_draw(FILE *file, struct timeline *timeline, u64 started)
{
	struct chart model = { .file = file, .timeline = timeline, .started = started }, chart;

	if (!timeline->intervals || !timeline->measured[LAYER_WAIT])
		return;
	model.end = LAYERS;
	model.columns = ((timeline->intervals - 1) >> timeline->halvings) + 1;
	/* A sliver of an interval at the end would be too thin to see, and could set the scale. */
	if (model.columns > 1 && timeline->spans[model.columns - 1] < timeline->spans[0] / 20)
		model.columns--;
	fputs("<h2>Over time</h2>\n<p class=legend>As a share of one CPU:", file);
	for (enum layer layer = 0; layer < LAYERS; layer++)
		if (is_shown(timeline, layer))
			fprintf(file, " <span class=%s>%s</span>", layers[layer].name,
				name_of(timeline, layer));
	fputs("</p>\n<div class=charts>\n", file);
	chart = model;
	fit(&chart, &timeline->all);
	draw_chart(&chart, &timeline->all, "All CPUs", false);
	if (timeline->measured[LAYER_IRQ]) {
		chart = model;
		chart.first = LAYER_SOFTIRQ;
		chart.end = LAYER_WAIT;
		fit(&chart, &timeline->all);
		draw_chart(&chart, &timeline->all, "Interrupts alone", false);
	}
	fputs("</div>\n", file);
	draw_lanes(model, &timeline->lanes);
}

void timeline_clear(struct timeline *timeline)
{
	vec_clear(&timeline->lanes, free);
	map_clear(&timeline->lanes_by_cpu, NULL);
}
