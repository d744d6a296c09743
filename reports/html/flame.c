// SPDX-License-Identifier: MIT
#include "reports/html/flame.h"

#include <math.h>

#include "reports/html/escape.h"
#include "reports/phrases.h"

#define NARROWEST 0.0001 /* frames under this share of the total time are left out */
#define MAX_DRAWN 20000	 /* that share is doubled until no more frames than this remain */
#define MAX_KEPT 262144
#define MAX_MOMENTS (1 << 21)

/* Finds or adds the frame called @name under @parent, which is NULL for a root. */
static struct flame_frame *child_of(struct flame *flame, struct flame_frame *parent,
				    struct named_frame name)
{
	size_t size = strlen(name.name) + 1, before = flame->frames.count;
	struct flame_frame *frame =
		map_find_or_add(&flame->by_place, (uintptr_t)parent, map_key_of(size, name.name),
				&flame->frames, sizeof(*frame) + size);

	if (!frame || flame->frames.count == before)
		return frame;
	memcpy(frame->name, name.name, size);
	frame->in_kernel = name.in_kernel;
	frame->parent = parent;
	frame->depth = parent ? parent->depth + 1 : 0;
	return vec_push(parent ? &parent->children : &flame->roots, frame) ? NULL : frame;
}

static const struct flame_frame *find(const struct flame *flame, const struct flame_frame *parent,
				      const char *name)
{
	return map_get(&flame->by_place, (uintptr_t)parent, map_key_of(strlen(name) + 1, name));
}

static bool has_room_for(const struct flame *flame, const struct flame_frame *parent,
			 const char *name)
{
	return !parent || flame->frames.count < MAX_KEPT || find(flame, parent, name);
}

struct flame_frame *flame_add(struct flame *flame, const struct named_frame *path, size_t count,
			      u64 ns)
{
	struct flame_frame *frame = NULL;

	for (size_t i = 0; i < count && has_room_for(flame, frame, path[i].name); i++) {
		frame = child_of(flame, frame, path[i]);
		if (!frame)
			return NULL;
		frame->total_ns += ns;
	}
	if (frame)
		frame->self_ns += ns;
	flame->total_ns += ns;
	return frame;
}

static int add_moment(struct flame *flame, struct flame_frame *frame, struct flame_moment moment)
{
	u32 count = frame->moment_count, halvings = flame->columns->halvings;
	struct flame_moment *moments = frame->moments;

	if (count && moments[count - 1].interval >> halvings == moment.interval >> halvings) {
		moments[count - 1].ns += moment.ns;
		return 0;
	}
	if (flame->moments++ >= MAX_MOMENTS)
		return 0;
	if (!(count & (count - 1)))
		moments = reallocarray(moments, max_u64(2ULL * count, 1), sizeof(*moments));
	if (!moments)
		return -ENOMEM;
	moments[frame->moment_count++] = moment;
	frame->moments = moments;
	return 0;
}

int flame_add_stack(struct flame *flame, const struct record *record, unsigned int extras)
{
	bool of_interval = record->timeframe.scope == SCOPE_INTERVAL;
	u64 ns = record_number(record, F_total_ns);
	struct flame_frame *frame;
	struct stack_path path;

	stack_path_of(&path, record, extras);
	frame = flame_add(flame, path.frames, path.count, of_interval ? 0 : ns);
	if (!frame)
		return -ENOMEM;
	return of_interval ? add_moment(flame, frame,
					(struct flame_moment){ (u32)flame->columns->intervals,
							       (float)ns }) :
			     0;
}

/* Adds up the moments of a frame, and of those below it that are too narrow to be drawn. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than a stack
static void gather_moments(const struct flame *flame, const struct flame_frame *frame,
			   double least_ns, double ns[CHART_COLUMNS])
{
	const struct flame_frame *child;

	for (u32 i = 0; i < frame->moment_count; i++)
		ns[frame->moments[i].interval >> flame->columns->halvings] += frame->moments[i].ns;
	vec_for_each(child, &frame->children)
		if ((double)child->total_ns < least_ns)
			gather_moments(flame, child, least_ns, ns);
}

/* Writes the frame's parent, and pairs of a column and the microseconds in it. */
static void draw_moments(FILE *file, const struct flame *flame, const struct flame_frame *frame,
			 double least_ns)
{
	double ns[CHART_COLUMNS] = { 0 };

	gather_moments(flame, frame, least_ns, ns);
	fprintf(file, " data-t='%d", frame->parent ? (int)frame->parent->number : -1);
	for (size_t column = 0; column < CHART_COLUMNS; column++)
		if (ns[column])
			fprintf(file, " %zu %.0f", column, ns[column] / NS_PER_US);
	fputc('\'', file);
}

bool flame_is_crowded(const struct flame *flame)
{
	return flame->frames.count >= MAX_KEPT / 2 || flame->moments > MAX_MOMENTS;
}

bool flame_has_time(const struct flame *flame)
{
	return flame->moments && flame->moments <= MAX_MOMENTS;
}

static void draw_frame(FILE *file, const struct flame *flame, const struct flame_frame *frame,
		       double width, double least_ns)
{
	char total[DURATION_SIZE], self[DURATION_SIZE];

	fprintf(file, "<button%s style='--x:%.7f;--w:%.7f;--d:%zu;--h:%u'",
		frame->in_kernel ? " class=kernel" : "", frame->left, width, frame->depth,
		(unsigned int)(map_key_of(0, frame->name) % 37));
	if (flame_has_time(flame))
		draw_moments(file, flame, frame, least_ns);
	html_text(file, " title='", frame->name, "\n");
	fprintf(file, "%s (%.2f%%), %s self", duration_format(total, frame->total_ns), 100 * width,
		duration_format(self, frame->self_ns));
	if (frame->calls.state == VALUE_SET)
		fprintf(file, ", %llu call%s", frame->calls.number,
			plural(frame->calls.number, "s"));
	html_text(file, "'>", frame->name, "</button>\n");
}

static double per_second(const struct flame_frame *frame, u64 timeframe_ns)
{
	return frame ? (double)frame->total_ns * NS_PER_S / (double)max_u64(timeframe_ns, 1) : 0;
}

static void draw_change(FILE *file, struct flame_frame *frame, double width,
			const struct flame_rival *rival)
{
	char from[DURATION_SIZE], to[DURATION_SIZE];
	double own, other, before, after;

	if (!frame->parent || frame->parent->twin)
		frame->twin =
			find(rival->flame, frame->parent ? frame->parent->twin : NULL, frame->name);
	own = per_second(frame, rival->own_timeframe_ns);
	other = per_second(frame->twin, rival->timeframe_ns);
	before = rival->is_later ? own : other;
	after = rival->is_later ? other : own;
	fprintf(file, "<button class=%s style='--x:%.7f;--w:%.7f;--d:%zu;--c:%.2f'",
		after > before ? "more" : "less", frame->left, width, frame->depth,
		fabs(after - before) / fmax(fmax(before, after), 1));
	html_text(file, " title='", frame->name, "\n");
	fprintf(file, "%s a second before, %s after",
		duration_format(from, (u64)fmin(before, 0x1p63)),
		duration_format(to, (u64)fmin(after, 0x1p63)));
	html_text(file, "'>", frame->name, "</button>\n");
}

/* Counts the frames that are at least @least_ns long, and sets @levels to how deep they go. */
static size_t count_frames(const struct vec *frames, double least_ns, size_t *levels)
{
	const struct flame_frame *frame;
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

/* Puts siblings side by side from @left on, the heaviest first. */
static void place(struct vec *siblings, double left, double whole)
{
	struct flame_frame *frame;

	vec_sort_by(siblings, struct flame_frame, total_ns, vec_descending);
	vec_for_each(frame, siblings) {
		frame->left = left;
		left += (double)frame->total_ns / whole;
	}
}

void flame_draw(FILE *file, struct flame *flame, const struct flame_rival *rival)
{
	double whole = (double)flame->total_ns, narrowest = NARROWEST;
	struct flame_frame *frame;
	size_t levels;
	u32 drawn = 0;

	if (!flame->total_ns) {
		fputs("<p class=legend>There was no such time.</p>\n", file);
		return;
	}
	while (count_frames(&flame->frames, narrowest * whole, &levels) > MAX_DRAWN)
		narrowest *= 2;
	fprintf(file,
		"<p class=legend>%s Frames under %g%% are left out. Click "
		"one to zoom in, and again to zoom out.</p>\n"
		"<div class=flame style='--levels:%zu'>\n",
		rival ? "Red frames take more time a second than before, and blue ones less." :
			"Kernel functions are blue.",
		100 * narrowest, levels);
	place(&flame->roots, 0, whole);
	/* A frame was added after its parent, so it has been placed by its turn. */
	vec_for_each(frame, &flame->frames) {
		double width = (double)frame->total_ns / whole;

		if ((double)frame->total_ns < narrowest * whole)
			continue;
		frame->number = drawn++;
		place(&frame->children, frame->left, whole);
		if (rival)
			draw_change(file, frame, width, rival);
		else
			draw_frame(file, flame, frame, width, narrowest * whole);
	}
	fputs("</div>\n", file);
}

void flame_draw_choice(FILE *file, size_t index, const char *label, bool chosen)
{
	fprintf(file, "<input type=radio name=graph id=graph%zu%s><label for=graph%zu>%s</label>\n",
		index, chosen ? " checked" : "", index, label);
}

static void frame_free(void *item)
{
	vec_clear(&((struct flame_frame *)item)->children, NULL);
	free(((struct flame_frame *)item)->moments);
	free(item);
}

void flame_clear(void *state)
{
	struct flame *flame = state;

	vec_clear(&flame->roots, NULL);
	vec_clear(&flame->frames, frame_free);
	map_clear(&flame->by_place, NULL);
}
