// SPDX-License-Identifier: MIT
#include "reports/html/flame.h"

#include <string.h>

#include "reports/html/escape.h"
#include "reports/phrases.h"
#include "stats/call_tree.h"

#define NARROWEST 0.0001 /* frames under this share of the total time are left out */
#define MAX_DRAWN 20000	 /* that share is doubled until no more frames than this remain */

struct frame {
	size_t depth;
	bool in_kernel;
	u64 calls;
	u64 total_ns;
	u64 self_ns;
	char name[];
};

int flame_add(struct vec *frames, const struct record *record)
{
	const struct value *stack = record_get(record, "stack");
	struct frame *frame;
	size_t size;

	if (!record_is(record, "call") || !stack->number || stack->number > MAX_CALL_DEPTH)
		return 0;
	size = strlen(stack->texts[stack->number - 1]) + 1;
	frame = vec_push_new(frames, sizeof(*frame) + size);
	if (!frame)
		return -ENOMEM;
	*frame = (struct frame){ .depth = stack->number - 1,
				 .in_kernel = record_number(record, "in_kernel"),
				 .calls = record_number(record, "calls"),
				 .total_ns = record_number(record, "total_ns"),
				 .self_ns = record_number(record, "self_ns") };
	memcpy(frame->name, stack->texts[stack->number - 1], size);
	return 0;
}

static void draw_frame(FILE *file, const struct frame *frame, double left, double width)
{
	char total[DURATION_SIZE], self[DURATION_SIZE];

	fprintf(file, "<button%s style='--x:%.7f;--w:%.7f;--d:%zu;--h:%u'",
		frame->in_kernel ? " class=kernel" : "", left, width, frame->depth,
		(unsigned int)(map_key_of(0, frame->name) % 37));
	html_text(file, " title='", frame->name, "\n");
	fprintf(file, "%s (%.2f%%), %s self, %llu call%s'>",
		duration_format(total, frame->total_ns), 100 * width,
		duration_format(self, frame->self_ns), frame->calls, plural(frame->calls, "s"));
	html_text(file, "", frame->name, "</button>\n");
}

/* Counts the frames that are at least @least_ns long, and sets @levels to how deep they go. */
static size_t count_frames(const struct vec *frames, double least_ns, size_t *levels)
{
	const struct frame *frame;
	size_t count = 0;

	*levels = 0;
	vec_for_each(frame, frames) {
		if ((double)frame->total_ns < least_ns)
			continue;
		count++;
		*levels = max_u64(*levels, frame->depth + 1);
	}
	return count;
}

void flame_draw(FILE *file, const struct vec *frames)
{
	double whole = 0, narrowest = NARROWEST, next[MAX_CALL_DEPTH + 1] = { 0 };
	const struct frame *frame;
	size_t levels;

	vec_for_each(frame, frames)
		whole += frame->depth ? 0 : (double)frame->total_ns;
	if (!whole)
		return;
	while (count_frames(frames, narrowest * whole, &levels) > MAX_DRAWN)
		narrowest *= 2;
	fprintf(file,
		"<h2>Flame graph</h2>\n<p class=legend>Kernel functions are blue. Frames under %g%% are "
		"left out. Click one to zoom in, and again to zoom out.</p>\n"
		"<div class=flame style='--levels:%zu'>\n",
		100 * narrowest, levels);
	vec_for_each(frame, frames) {
		double left = next[frame->depth], width = (double)frame->total_ns / whole;

		next[frame->depth] += width;
		next[frame->depth + 1] = left;
		if (width >= narrowest)
			draw_frame(file, frame, left, width);
	}
	fputs("</div>\n", file);
}
