// SPDX-License-Identifier: MIT
/* The page's charts over time: the budget, and run, wait and interrupt time on each CPU. */
#include "reports/html/chart.h"
#include "reports/html/escape.h"
#include "reports/html/section.h"
#include "reports/phrases.h"

#define MAX_PLOTS 4096
#define FEW_PLOTS 4 /* more than these get small charts */

/* The kinds of time in a CPU's chart, from the bottom of the stack to the top. */
enum layer {
	LAYER_RUN,
	LAYER_SOFTIRQ,
	LAYER_IRQ,
	LAYER_HRTIMER,
	LAYER_WAIT, /* drawn as a line; the layers before it add up to the on-CPU time */
	LAYERS
};

struct timeline {
	struct plot all; /* of all CPUs, or with the budget's items for its layers */
	struct vec plots;
	struct map plots_by_cpu;
	struct chart_columns columns;
	u64 totals[LAYERS];
	bool measured[LAYERS];
};

static const struct {
	const char *name;
	enum field_id field;
} layers[LAYERS] = {
	[LAYER_RUN] = { "run", F_run_ns },    [LAYER_SOFTIRQ] = { "softirq", F_softirq_ns },
	[LAYER_IRQ] = { "irq", F_irq_ns },    [LAYER_HRTIMER] = { "hrtimer", F_hrtimer_ns },
	[LAYER_WAIT] = { "wait", F_wait_ns },
};

static void halve(struct plot *plot)
{
	for (size_t column = 0; column < CHART_COLUMNS; column++)
		for (int layer = 0; layer < MAX_LAYERS; layer++)
			plot->ns[column][layer] = 2 * column < CHART_COLUMNS ?
							  plot->ns[2 * column][layer] +
								  plot->ns[2 * column + 1][layer] :
							  0;
}

static void close_interval(struct timeline *timeline, const struct record *record)
{
	struct plot *plot;

	if (!chart_close_interval(&timeline->columns, record))
		return;
	halve(&timeline->all);
	vec_for_each(plot, &timeline->plots)
		halve(plot);
}

/* Interrupt time that was not measured stays with the run time. */
static void add_figures(u64 ns[LAYERS], const struct record *record)
{
	u64 rest = record_number(record, F_oncpu_ns);

	for (int layer = LAYER_RUN + 1; layer < LAYERS; layer++) {
		u64 part = record_number(record, layers[layer].field);

		ns[layer] += part;
		rest = layer == LAYER_WAIT ? rest : sat_sub(rest, part);
	}
	ns[LAYER_RUN] += rest;
}

static int add_budget(void *state, const struct record *record)
{
	struct timeline *timeline = state;
	struct budget budget = { 0 };

	if (record->timeframe.scope == SCOPE_INTERVAL && budget_add(&budget, record))
		for (int item = 0; item < ITEMS; item++)
			timeline->all.ns[chart_open_column(&timeline->columns)][item] +=
				budget.ns[item];
	if (record_is(record, T_interval))
		close_interval(timeline, record);
	return 0;
}

static int add_cpu(void *state, const struct record *record)
{
	struct timeline *timeline = state;
	size_t column = chart_open_column(&timeline->columns);
	u64 cpu = record_find(record, F_cpu)->number;
	struct plot *plot;

	if (record_is(record, T_interval))
		close_interval(timeline, record);
	if (!record_is(record, T_cpu))
		return 0;
	for (int layer = 0; layer < LAYERS; layer++)
		timeline->measured[layer] |= record_has(record, layers[layer].field);
	add_figures(record->timeframe.scope == SCOPE_TOTAL ? timeline->totals :
							     timeline->all.ns[column],
		    record);
	if (record->timeframe.scope == SCOPE_TOTAL || !record_has(record, F_cpu) ||
	    cpu >= MAX_PLOTS)
		return 0;
	plot = map_find_or_add(&timeline->plots_by_cpu, cpu, 0, &timeline->plots, sizeof(*plot));
	if (!plot)
		return -ENOMEM;
	plot->cpu = cpu;
	add_figures(plot->ns[column], record);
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
		      u64 timeframe_ns)
{
	char length[DURATION_SIZE], share[DURATION_SIZE];

	fprintf(file, "<div class='tile %s'><span>%s</span><b>%s</b><span>", kind, name,
		known ? duration_format(length, ns) : "-");
	html_text(file, "",
		  known ? phrase_figure(share, COLUMN_PERCENT, ns, timeframe_ns) : "not measured",
		  known ? "% of a CPU</span></div>\n" : "</span></div>\n");
}

static void draw_totals(FILE *file, const struct timeline *timeline, u64 timeframe_ns)
{
	if (timeline->columns.intervals || timeline->measured[LAYER_WAIT])
		fputs("<h2>Over time</h2>\n", file);
	if (!timeline->measured[LAYER_WAIT])
		return;
	fputs("<div class=tiles>\n", file);
	draw_tile(file, "oncpu", "on CPU", true, sum_of(timeline->totals, LAYER_RUN, LAYER_WAIT),
		  timeframe_ns);
	for (int layer = 0; layer < LAYERS; layer++)
		draw_tile(file, layers[layer].name, layers[layer].name, timeline->measured[layer],
			  timeline->totals[layer], timeframe_ns);
	fputs("</div>\n", file);
}

static void draw_fitted(struct chart chart, const struct plot *plot, const char *title)
{
	chart_fit(&chart, plot);
	chart_draw(&chart, plot, title);
}

static void draw_budget(FILE *file, void *state, u64 started, u64 timeframe_ns)
{
	const struct timeline *timeline = state;
	struct chart chart;
	bool any = false;

	if (!timeline->columns.intervals)
		return;
	chart = chart_of(file, &timeline->columns, started);
	for (size_t column = 0; column < chart.column_count; column++) {
		for (int item = 0; item < ITEMS; item++) {
			if (!timeline->all.ns[column][item])
				continue;
			chart.layers[item] =
				(struct chart_layer){ item_names[item], item_names[item] };
			any = true;
		}
	}
	if (!any)
		return;
	fputs("<h2>Thread time</h2>\n", file);
	chart_draw_legend(&chart, "");
	fputs("<div class=charts>\n", file);
	chart.unit = CHART_SHARE_OF_SUM;
	draw_fitted(chart, &timeline->all, "All of it");
	chart.unit = CHART_SHARE_OF_LENGTH;
	for (int item = ITEM_ASLEEP; item < ITEMS; item++)
		chart.layers[item].name = NULL;
	draw_fitted(chart, &timeline->all, "Running or held up, as a share of one thread");
	fputs("</div>\n", file);
}

/* Draws a chart for each CPU. They share a scale, so that they can be compared by eye. */
static void draw_plots(struct chart chart, struct vec *plots)
{
	const struct plot *plot;
	char title[32];

	chart.small = plots->count > FEW_PLOTS;
	vec_sort_by(plots, struct plot, cpu, vec_ascending);
	vec_for_each(plot, plots)
		chart_fit(&chart, plot);
	fprintf(chart.file, "<div class='charts%s'>\n", chart.small ? " small" : "");
	vec_for_each(plot, plots) {
		snprintf(title, sizeof(title), "CPU %llu", plot->cpu);
		chart_draw(&chart, plot, title);
	}
	fputs("</div>\n", chart.file);
}

/* Whether in any column they take a twentieth of a CPU. */
static bool interrupts_matter(const struct timeline *timeline)
{
	for (size_t column = 0; column < CHART_COLUMNS; column++)
		if (sum_of(timeline->all.ns[column], LAYER_SOFTIRQ, LAYER_WAIT) >
		    max_u64(timeline->columns.lengths[column], timeline->columns.lengths[0]) / 20)
			return true;
	return false;
}

static void draw_cpus(FILE *file, void *state, u64 started, u64 timeframe_ns)
{
	struct timeline *timeline = state;
	struct chart chart, interrupts;

	draw_totals(file, timeline, timeframe_ns);
	if (!timeline->columns.intervals || !timeline->measured[LAYER_WAIT])
		return;
	chart = chart_of(file, &timeline->columns, started);
	for (int layer = 0; layer < LAYERS; layer++)
		chart.layers[layer] =
			(struct chart_layer){ timeline->measured[layer] ? layers[layer].name : NULL,
					      layers[layer].name, layer == LAYER_WAIT };
	if (!timeline->measured[LAYER_RUN])
		chart.layers[LAYER_RUN].name = "on CPU";
	chart_draw_legend(&chart, "As a share of one CPU:");
	fputs("<div class=charts>\n", file);
	draw_fitted(chart, &timeline->all, "All CPUs");
	interrupts = chart;
	interrupts.layers[LAYER_RUN].name = interrupts.layers[LAYER_WAIT].name = NULL;
	if (interrupts_matter(timeline))
		draw_fitted(interrupts, &timeline->all, "Interrupts alone");
	fputs("</div>\n", file);
	draw_plots(chart, &timeline->plots);
}

static void release(void *state)
{
	struct timeline *timeline = state;

	vec_clear(&timeline->plots, free);
	map_clear(&timeline->plots_by_cpu, NULL);
}

const struct section budget_chart_section = { sizeof(struct timeline), add_budget, draw_budget,
					      release };
const struct section cpu_charts_section = { sizeof(struct timeline), add_cpu, draw_cpus, release };
