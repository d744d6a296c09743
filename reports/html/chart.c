// SPDX-License-Identifier: MIT
#include "reports/html/chart.h"

#include <math.h>

#include "reports/phrases.h"

#define LEFT 46.0
#define ABOVE 8.0
#define BELOW 20.0

/* One chart as it is drawn. */
struct drawing {
	const struct chart *chart;
	const struct plot *plot;
	FILE *file;
	double xs[CHART_COLUMNS + 1];
	double width;
	double height;
};

/* The sum of a column's stacked layers up to @last. */
static u64 stack_up_to(const struct chart *chart, const u64 ns[MAX_LAYERS], int last)
{
	u64 sum = 0;

	for (int layer = 0; layer <= last; layer++)
		if (chart->layers[layer].name && !chart->layers[layer].is_line)
			sum += ns[layer];
	return sum;
}

/* The height of a layer's upper edge, in percent. */
static double edge(const struct chart *chart, const struct plot *plot, size_t column, int layer)
{
	const u64 *ns = plot->ns[column];

	return percent_of(chart->layers[layer].is_line ? ns[layer] : stack_up_to(chart, ns, layer),
			  chart->of_whole ? stack_up_to(chart, ns, MAX_LAYERS - 1) :
					    chart->columns->lengths[column]);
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

static double y_of(const struct drawing *drawing, double percent)
{
	return drawing->height - BELOW -
	       percent / drawing->chart->top * (drawing->height - BELOW - ABOVE);
}

static void draw_axes(const struct drawing *drawing)
{
	const struct chart *chart = drawing->chart;
	u64 ended = chart->columns->dates[chart->column_count - 1];
	const char *format = ended - chart->started > NS_PER_S * 3600 * 12 ? "%b %d %H:%M" : "%T";
	char time[DATE_SIZE];

	for (int rule = 0; rule <= 2; rule++) {
		double percent = chart->top * rule / 2, y = y_of(drawing, percent);

		fprintf(drawing->file,
			"<path class=rule d='M%g %.1fH%g'/><text x=%g y=%.1f class=end>%g%%</text>",
			LEFT, y, drawing->width, LEFT - 5, y + 4, percent);
	}
	fprintf(drawing->file, "<text x=%g y=%g>%s</text>", LEFT, drawing->height - 4,
		phrase_time(time, format, chart->started));
	fprintf(drawing->file, "<text x=%g y=%g class=end>%s</text>\n", drawing->width,
		drawing->height - 4, phrase_time(time, format, ended));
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
		for (int layer = 0; layer < MAX_LAYERS; layer++)
			if (chart->layers[layer].name)
				fprintf(drawing->file, "\n%s %s", chart->layers[layer].name,
					duration_format(length, drawing->plot->ns[column][layer]));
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
	fprintf(chart->file,
		"<figure><figcaption>%s</figcaption><svg role=img aria-label='%s' viewBox='0 0 %g %g'>",
		title, title, drawing.width, drawing.height);
	draw_axes(&drawing);
	/* Each layer is filled down to the axis, so the top one must be drawn first. */
	for (int layer = MAX_LAYERS; layer--;)
		if (chart->layers[layer].name && !chart->layers[layer].is_line)
			draw_layer(&drawing, layer);
	for (int layer = 0; layer < MAX_LAYERS; layer++)
		if (chart->layers[layer].name && chart->layers[layer].is_line)
			draw_layer(&drawing, layer);
	if (!chart->small)
		draw_tips(&drawing);
	fputs("</svg></figure>\n", chart->file);
}
