// SPDX-License-Identifier: MIT
#include "records/stack.h"

#include <stdio.h>

static void add(struct stack_path *path, const char *name, bool in_kernel)
{
	path->frames[path->count++] = (struct named_frame){ name, in_kernel };
}

static void name_activity(char out[ACTIVITY_SIZE], const struct record *record, bool brackets)
{
	const char *open = brackets ? "(" : "", *close = brackets ? ")" : "";

	if (record_has(record, F_reason))
		snprintf(out, ACTIVITY_SIZE, "%s%s: %s%s", open,
			 stack_awaits_runtime_lock(record) ? "blocked" :
			 record_number(record, F_idle)	   ? "idle" :
			 record_number(record, F_peer)	   ? "peer" :
							     "blocked",
			 record_text(record, F_reason), close);
	else
		snprintf(out, ACTIVITY_SIZE, "%s%s%s", open, record_text(record, F_state), close);
}

const char *function_of_frame(char out[LONGEST_FRAME_NAME], const char *name)
{
	char *colon;

	snprintf(out, LONGEST_FRAME_NAME, "%s", name);
	colon = strrchr(out, ':');
	if (colon && colon[1] != ')' && !strcmp(colon + 1 + strspn(colon + 1, "0123456789"), ")"))
		memcpy(colon, ")", sizeof(")"));
	return out;
}

void stack_path_of(struct stack_path *path, const struct record *record, unsigned int extras)
{
	const struct value *frames = record_get(record, F_frames);
	u64 first_kernel = sat_sub(frames->number, record_number(record, F_kernel_frames));
	u64 first = sat_sub(frames->number, MAX_FRAMES); /* only an edited file has more */

	path->count = 0;
	name_activity(path->activity, record, extras & WITH_ACTIVITY_LAST);
	if (extras & WITH_ACTIVITY_FIRST)
		add(path, path->activity, false);
	if (extras & WITH_OWNER)
		add(path,
		    record_text(record, record_has(record, F_thread_comm) ? F_thread_comm : F_comm),
		    false);
	if (!frames->number)
		add(path, NO_STACK_NAME, false);
	else if (first || !record_number(record, F_complete))
		add(path, INCOMPLETE_NAME, false);
	for (u64 i = first; i < frames->number; i++)
		add(path, frames->texts[i], i >= first_kernel);
	if (extras & WITH_ACTIVITY_LAST && !stack_is_running(record))
		add(path, path->activity, false);
}
