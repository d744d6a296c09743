// SPDX-License-Identifier: MIT
#include "runtimes/frames.h"

#include "util/text.h"

void frames_begin(struct frames *frames, struct stack_table *table)
{
	memset(frames, 0, offsetof(struct frames, of));
	frames->table = table;
}

void frames_add(struct frames *frames, struct frame frame)
{
	frames->out_of_room |= !frame.name || !frame.function;
	if (frame.name && frame.function && frames->count < MAX_USER_FRAMES)
		frames->of[frames->count++] = frame;
}

void frames_add_managed(struct frames *frames, const char *function, u32 line, enum frame_rank rank)
{
	const char *kept = stack_table_name(frames->table, function), *name = kept;
	char text[LONGEST_FRAME_NAME];

	if (line)
		name = stack_table_name(frames->table,
					text_format(text, sizeof(text), "%.*s:%u)",
						    (int)strlen(function) - 1, function, line));
	frames_add(frames, (struct frame){ name, kept, rank, FRAME_MANAGED });
}

bool frames_have(const struct frames *frames, const char *const *starts)
{
	for (u32 i = 0; i < frames->count; i++)
		if (text_starts_any(frames->of[i].name, starts))
			return true;
	return false;
}

/*
 * Beside a runtime's functions, native code is only their means. Even the standard library's
 * function says more than a futex does, but a stack that breaks off does not show who called it.
 */
const char *frames_caller(const struct frames *frames)
{
	const struct frame *best = NULL;

	for (const struct frame *frame = frames->of; frame < frames->of + frames->count; frame++) {
		bool managed = frame->origin == FRAME_MANAGED;

		if (!best ||
		    (managed == (best->origin == FRAME_MANAGED) ? frame->rank > best->rank :
								  managed))
			best = frame;
	}
	return best && (best->rank != RANK_PLUMBING || frames->complete) ? best->function : NULL;
}

const char *path_after(const char *path, const char *root, bool *found)
{
	const char *rest = NULL;

	for (const char *at = path; (at = strstr(at, root)); at++)
		rest = at + strlen(root);
	*found = rest;
	return rest ? rest : text_basename(path);
}

void name_from_units(char *out, size_t size, const u8 *units, size_t count, size_t width)
{
	const char *end = out + size - 1;

	for (size_t i = 0; i < count && end - out >= 4; i++) {
		u32 point = 0;
		int more;

		memcpy(&point, units + i * width, width);
		more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
		*out++ = (char)(more ? 0xff80 >> more | point >> 6 * more : point);
		while (more--)
			*out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	}
	*out = '\0';
}
