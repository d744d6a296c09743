// SPDX-License-Identifier: MIT
/* The page's plot of slow calls: a dot for each, by its start and its length. */
#include <math.h>

#include "records/slow.h"
#include "reports/html/chart.h"
#include "reports/html/escape.h"
#include "reports/html/section.h"
#include "reports/phrases.h"

#define MAX_DOTS 4000 /* at this many, the faster half is dropped */
#define WIDTH 800.0
#define HEIGHT 200.0
#define LEFT 52.0
#define MARGIN 8.0
#define BELOW 20.0
#define NO_PART CALL_PARTS

struct dot {
	u64 start_ns;
	u64 total_ns;
	int part; /* its largest, or NO_PART */
	char name[80];
};

struct scatter {
	struct vec dots;
	u64 calls;
};

static int add(void *state, const struct record *record)
{
	struct scatter *scatter = state;
	struct vec *dots = &scatter->dots;
	u64 ns[CALL_PARTS];
	struct dot *dot;

	/* A run with --summary has only its slowest calls. */
	if (!record_is(record, T_slow) && (!record_is(record, T_slowest) || scatter->calls))
		return 0;
	scatter->calls += record_is(record, T_slow);
	if (dots->count == MAX_DOTS) {
		vec_sort_by(dots, struct dot, total_ns, vec_descending);
		while (dots->count > MAX_DOTS / 2)
			free(dots->items[--dots->count]);
	}
	dot = vec_push_new(dots, sizeof(*dot));
	if (!dot)
		return -ENOMEM;
	dot->start_ns = record_number(record, F_start_ns);
	dot->total_ns = max_u64(record_number(record, F_total_ns), 1);
	dot->part = call_parts_of(record, ns) || ns[CALL_PART_QUEUED] > dot->total_ns / 2 ?
			    (int)largest_call_part(ns) :
			    NO_PART;
	if (call_is_turn(record))
		call_title(dot->name, sizeof(dot->name) - 1, record);
	else
		text_format(dot->name, sizeof(dot->name), "%s", record_text(record, F_name));
	return 0;
}

static const char *part_name(int part)
{
	return part == NO_PART ? "unknown" : call_part_specs[part].name;
}

static void draw_legend(FILE *file, const struct scatter *scatter)
{
	bool present[NO_PART + 1] = { 0 };
	const struct dot *dot;

	vec_for_each(dot, &scatter->dots)
		present[dot->part] = true;
	fputs("<p class=legend>", file);
	if (scatter->calls > scatter->dots.count)
		fprintf(file, "%zu of %llu, the slowest among them. ", scatter->dots.count,
			scatter->calls);
	fputs("Most of the call's time:", file);
	for (int part = 0; part <= NO_PART; part++)
		if (present[part])
			fprintf(file, " <span class='call %s'>%s</span>", part_name(part),
				part_name(part));
	fputs("</p>\n", file);
}

/* The scale is logarithmic, from one power of ten to another. */
struct decades {
	int low;
	int high;
};

static double y_of(struct decades decades, double ns)
{
	return HEIGHT - BELOW -
	       (log10(ns) - decades.low) / (decades.high - decades.low) * (HEIGHT - BELOW - MARGIN);
}

static struct decades draw_axes(FILE *file, const struct vec *dots, u64 started, u64 timeframe_ns)
{
	struct decades decades = { INT8_MAX, 0 };
	char text[DATE_SIZE];
	const struct dot *dot;

	vec_for_each(dot, dots) {
		int decade = (int)log10((double)dot->total_ns);

		decades.low = decade < decades.low ? decade : decades.low;
		decades.high = decade >= decades.high ? decade + 1 : decades.high;
	}
	for (int decade = decades.low; decade <= decades.high; decade++) {
		double ns = pow(10, decade), y = y_of(decades, ns);

		fprintf(file,
			"<path class=rule d='M%g %.1fH%g'/><text x=%g y=%.1f class=end>%s</text>\n",
			LEFT, y, WIDTH, LEFT - 5, y + 4, duration_format(text, (u64)ns));
	}
	chart_draw_time_axis(file,
			     (struct time_axis){ LEFT, WIDTH, y_of(decades, pow(10, decades.low)),
						 started, timeframe_ns });
	return decades;
}

static void draw(FILE *file, void *state, u64 started, u64 timeframe_ns)
{
	const struct scatter *scatter = state;
	char length[DURATION_SIZE], time[DATE_SIZE];
	struct decades decades;
	const struct dot *dot;

	if (!scatter->dots.count)
		return;
	fputs("<h2>Slow calls over time</h2>\n", file);
	draw_legend(file, scatter);
	fprintf(file,
		"<div class=scroll><svg class=wide role=img aria-label='Slow calls' viewBox='0 0 %g %g'>\n",
		WIDTH, HEIGHT);
	decades = draw_axes(file, &scatter->dots, started, timeframe_ns);
	vec_for_each(dot, &scatter->dots) {
		double along = fmin(percent_of(dot->start_ns, timeframe_ns) / 100, 1);

		fprintf(file, "<circle class='call %s' r=3 cx=%.1f cy=%.1f>", part_name(dot->part),
			LEFT + along * (WIDTH - LEFT - MARGIN),
			y_of(decades, (double)dot->total_ns));
		html_text(file, "<title>", dot->name, "\n");
		fprintf(file, "%s from %s</title></circle>\n",
			duration_format(length, dot->total_ns),
			phrase_time(time, "%T", started + dot->start_ns));
	}
	fputs("</svg></div>\n", file);
}

static void release(void *state)
{
	vec_clear(&((struct scatter *)state)->dots, free);
}

const struct section scatter_section = { sizeof(struct scatter), add, draw, release };
