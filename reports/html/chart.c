// SPDX-License-Identifier: MIT
#include "reports/html/chart.h"

#include <math.h>

#include "records/labels.h"
#include "reports/html/escape.h"
#include "reports/phrases.h"

#define LEFT 46.0
#define ABOVE 8.0
#define BELOW 20.0
#define MOST_TIME_LABELS 5

_Static_assert(CHART_COLUMNS % 2 == 0, "columns are merged in pairs");

/* One chart as it is drawn. */
struct drawing {
	const struct chart *chart;
	const struct plot *plot;
	FILE *file;
	double xs[CHART_COLUMNS + 1];
	double width;
	double height;
};

bool chart_close_interval(struct chart_columns *columns, const struct record *interval)
{
	size_t column = chart_open_column(columns);

	columns->lengths[column] += record_number(interval, F_span_ns);
	columns->dates[column] = interval->time;
	columns->intervals++;
	if (chart_open_column(columns) < CHART_COLUMNS)
		return false;
	columns->halvings++;
	for (column = 0; column < CHART_COLUMNS / 2; column++) {
		columns->lengths[column] =
			columns->lengths[2 * column] + columns->lengths[2 * column + 1];
		columns->dates[column] = columns->dates[2 * column + 1];
	}
	memset(columns->lengths + column, 0, sizeof(columns->lengths) / 2);
	return true;
}

struct chart chart_of(FILE *file, const struct chart_columns *columns, u64 started)
{
	size_t count = ((columns->intervals - 1) >> columns->halvings) + 1;

	/* A sliver of an interval at the end would be too thin to see, and could set the scale. */
	if (count > 1 && columns->lengths[count - 1] < columns->lengths[0] / 20)
		count--;
	return (struct chart){
		.file = file, .columns = columns, .column_count = count, .started = started
	};
}

/* The sum of a column's stacked layers up to @last. */
static u64 stack_up_to(const struct chart *chart, const u64 ns[MAX_LAYERS], int last)
{
	u64 sum = 0;

	for (int layer = 0; layer <= last; layer++)
		if (chart->layers[layer].name && !chart->layers[layer].is_line)
			sum += ns[layer];
	return sum;
}

/* The height of a layer's upper edge. */
static double edge(const struct chart *chart, const struct plot *plot, size_t column, int layer)
{
	const u64 *ns = plot->ns[column];
	u64 value = chart->layers[layer].is_line ? ns[layer] : stack_up_to(chart, ns, layer);
	u64 length = chart->columns->lengths[column];

	switch (chart->unit) {
	case CHART_DURATION:
		return (double)value;
	case CHART_RATE:
		return (double)rate_of(value, length);
	case CHART_SHARE_OF_SUM:
		return percent_of(value, stack_up_to(chart, ns, MAX_LAYERS - 1));
	default:
		return percent_of(value, length);
	}
}

static const char *format_height(char out[DURATION_SIZE], enum chart_unit unit, double height)
{
	u64 whole = (u64)fmin(height, 0x1p63);

	if (unit == CHART_DURATION)
		return duration_format(out, whole);
	if (unit == CHART_RATE)
		return rate_format(out, whole);
	snprintf(out, DURATION_SIZE, "%g%%", height);
	return out;
}

void chart_fit(struct chart *chart, const struct plot *plot)
{
	double most = 0.001, unit;

	for (size_t column = 0; column < chart->column_count; column++)
		for (int layer = 0; layer < MAX_LAYERS; layer++)
			if (chart->layers[layer].name)
				most = fmax(most, edge(chart, plot, column, layer));
	unit = pow(10, floor(log10(most)));
	unit *= most / unit > 5 ? 2 : most / unit > 2 ? 1 : 0.2;
	chart->top = fmax(chart->top, ceil(most / unit) * unit);
}

void chart_draw_legend(const struct chart *chart, const char *introduction)
{
	fprintf(chart->file, "<p class=legend>%s", introduction);
	for (const struct chart_layer *layer = chart->layers; layer < chart->layers + MAX_LAYERS;
	     layer++)
		if (layer->name)
			fprintf(chart->file, " <span class=%s>%s</span>", layer->class,
				layer->name);
	fputs("</p>\n", chart->file);
}

static double y_of(const struct drawing *drawing, double height)
{
	return drawing->height - BELOW -
	       height / drawing->chart->top * (drawing->height - BELOW - ABOVE);
}

u64 chart_time_step(u64 timeframe_ns)
{
	static const u64 factors[] = { 1, 2, 5, 10, 20, 30, 100, 200, 500 };
	static const u64 units[] = { NS_PER_US, NS_PER_MS, NS_PER_S, 60 * NS_PER_S,
				     3600 * NS_PER_S };
	u64 least_ns = timeframe_ns / MOST_TIME_LABELS, step_ns = max_u64(timeframe_ns, 1);

	for (size_t unit = 0; unit < ARRAY_SIZE(units); unit++)
		for (size_t i = 0; i < ARRAY_SIZE(factors); i++)
			if (factors[i] * units[unit] >= least_ns)
				step_ns = min_u64(step_ns, factors[i] * units[unit]);
	return step_ns;
}

void chart_draw_time_axis(FILE *file, struct time_axis axis)
{
	u64 step_ns = chart_time_step(axis.timeframe_ns);
	char label[DATE_SIZE];

	fprintf(file, "<text x=%g y=%g class=middle>%s</text>", axis.left, axis.y + 15,
		phrase_time(label, axis.timeframe_ns > NS_PER_S * 3600 * 12 ? "%b %d %H:%M" : "%T",
			    axis.started));
	for (u64 ns = step_ns; ns < axis.timeframe_ns - axis.timeframe_ns / 20; ns += step_ns) {
		double x = axis.left +
			   (axis.right - axis.left) * (double)ns / (double)axis.timeframe_ns;

		fprintf(file,
			"<path class=rule d='M%.1f %gv4'/><text x=%.1f y=%g class=middle>+%s</text>",
			x, axis.y, x, axis.y + 15, duration_exact(label, ns));
	}
	fprintf(file, "<use href=#stalls transform='translate(%g)scale(%g %g)'/>\n", axis.left,
		axis.right - axis.left, axis.y);
}

static void draw_rules(const struct drawing *drawing)
{
	const struct chart *chart = drawing->chart;
	char label[DURATION_SIZE];

	for (int rule = 0; rule <= 2; rule++) {
		double height = chart->top * rule / 2, y = y_of(drawing, height);

		fprintf(drawing->file,
			"<path class=rule d='M%g %.1fH%g'/><text x=%g y=%.1f class=end>", LEFT, y,
			drawing->width, LEFT - 5, y + 4);
		html_text(drawing->file, "", format_height(label, chart->unit, height), "</text>");
	}
}

static void draw_layer(const struct drawing *drawing, int layer)
{
	const struct chart *chart = drawing->chart;
	bool is_line = chart->layers[layer].is_line;

	fprintf(drawing->file, "<path class=%s d='M%g %.1f", chart->layers[layer].class, LEFT,
		y_of(drawing, is_line ? edge(chart, drawing->plot, 0, layer) : 0));
	for (size_t column = 0; column < chart->column_count; column++)
		fprintf(drawing->file, "V%.1fH%.1f",
			y_of(drawing, edge(chart, drawing->plot, column, layer)),
			drawing->xs[column + 1]);
	if (!is_line)
		fprintf(drawing->file, "V%gZ", y_of(drawing, 0));
	fputs("'/>\n", drawing->file);
}

/* Draws an invisible rectangle over each column, with a tooltip that gives its figures. */
static void draw_tips(const struct drawing *drawing)
{
	const struct chart *chart = drawing->chart;
	char time[DATE_SIZE], length[DURATION_SIZE];

	for (size_t column = 0; column < chart->column_count; column++) {
		fprintf(drawing->file, "<rect x=%.1f width=%.1f height=%g><title>%s up to %s",
			drawing->xs[column], drawing->xs[column + 1] - drawing->xs[column],
			y_of(drawing, 0), duration_format(length, chart->columns->lengths[column]),
			phrase_time(time, "%T", chart->columns->dates[column]));
		for (int layer = 0; layer < MAX_LAYERS; layer++) {
			u64 value = drawing->plot->ns[column][layer];

			if (!chart->layers[layer].name)
				continue;
			fprintf(drawing->file, "\n%s ", chart->layers[layer].name);
			html_text(drawing->file, "",
				  chart->unit == CHART_RATE ?
					  rate_format(
						  length,
						  rate_of(value, chart->columns->lengths[column])) :
					  duration_format(length, value),
				  "");
		}
		fputs("</title></rect>", drawing->file);
	}
}

void chart_draw(const struct chart *chart, const struct plot *plot, const char *title)
{
	struct drawing drawing = { .chart = chart,
				   .plot = plot,
				   .file = chart->file,
				   .xs = { LEFT },
				   .width = chart->small ? 280 : 560,
				   .height = chart->small ? 100 : 170 };
	const u64 *lengths = chart->columns->lengths;
	double whole = 1;

	for (size_t column = 0; column < chart->column_count; column++)
		whole += (double)lengths[column];
	for (size_t column = 0; column < chart->column_count; column++)
		drawing.xs[column + 1] = drawing.xs[column] +
					 (double)lengths[column] / whole * (drawing.width - LEFT);
	html_text(chart->file, "<figure><figcaption>", title, "</figcaption>");
	html_text(chart->file, "<svg role=img aria-label='", title, "'");
	fprintf(chart->file, " viewBox='0 0 %g %g'>", drawing.width, drawing.height);
	draw_rules(&drawing);
	/* Each layer is filled down to the axis, so the top one must be drawn first. */
	for (int layer = MAX_LAYERS; layer--;)
		if (chart->layers[layer].name && !chart->layers[layer].is_line)
			draw_layer(&drawing, layer);
	for (int layer = 0; layer < MAX_LAYERS; layer++)
		if (chart->layers[layer].name && chart->layers[layer].is_line)
			draw_layer(&drawing, layer);
	chart_draw_time_axis(chart->file,
			     (struct time_axis){ LEFT, drawing.width, y_of(&drawing, 0),
						 chart->started, (u64)whole });
	if (!chart->small)
		draw_tips(&drawing);
	fputs("</svg></figure>\n", chart->file);
}
