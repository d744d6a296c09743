// SPDX-License-Identifier: MIT
/* The kernel's part of the call tree: functions from function_graph, or else system calls. */
#include <string.h>

#include "stats/syscall_name.h"
#include "tracefs/tracker.h"
#include "util/file.h"

struct named_callee {
	struct callee callee;
	char name[];
};

enum {
	BY_ADDRESS,
	BY_SUBJECT
};

static const struct callee *add_callee(struct tracker *tracker, u64 kind, u64 key, const char *name)
{
	struct named_callee *named =
		map_need(&tracker->callees, kind, key, NULL, sizeof(*named) + strlen(name) + 1);

	if (!named)
		return NULL;
	stpcpy(named->name, name);
	named->callee = call_tree_kernel_callee(tracker->calls, named->name);
	return &named->callee;
}

int callees_read_names(struct tracker *tracker)
{
	FILE *file = file_open(tracker->config->target->proc, "kallsyms");
	char *text = NULL;
	size_t room = 0;
	int result;

	tracker->kernel_names = tep_alloc();
	result = file && tracker->kernel_names && getdelim(&text, &room, '\0', file) > 0 &&
				 !tep_parse_kallsyms(tracker->kernel_names, text) ?
			 0 :
			 -ENOMEM;
	free(text);
	if (file)
		fclose(file);
	return result;
}

static int on_entry(struct tracker *tracker, const struct trace_event *event)
{
	u64 address = event_number(event, 0);
	const struct callee *callee = map_get(&tracker->callees, BY_ADDRESS, address);

	if (!callee) {
		const char *name = tep_find_function(tracker->kernel_names, address);
		char number[24];

		snprintf(number, sizeof(number), "0x%llx", address);
		callee = add_callee(tracker, BY_ADDRESS, address, name ? name : number);
	}
	return callee ? frames_take_kernel(tracker, event->tid, callee, (u32)event_number(event, 1),
					   event->record->time) :
			-ENOMEM;
}

static int on_return(struct tracker *tracker, const struct trace_event *event)
{
	return frames_take_kernel(tracker, event->tid, NULL, (u32)event_number(event, 0),
				  event->record->time);
}

/* Its name is only sure at its exit, so both of its ends are told then. */
int callees_take_syscall(struct tracker *tracker, const struct task *task, u64 subject, u64 time)
{
	const struct callee *callee = map_get(&tracker->callees, BY_SUBJECT, subject);

	if (!callee) {
		struct syscall_name call = syscall_name(subject);

		callee = add_callee(tracker, BY_SUBJECT, subject, call.name);
	}
	if (!callee || frames_take_kernel(tracker, task->tid, callee, 0, task->syscall.entered))
		return -ENOMEM;
	return frames_take_kernel(tracker, task->tid, NULL, 0, time);
}

void callees_clear(struct tracker *tracker)
{
	map_clear(&tracker->callees, free);
	if (tracker->kernel_names)
		tep_free(tracker->kernel_names);
}

const struct event_spec callee_events[] = {
	{ "ftrace", "funcgraph_entry", on_entry, 0, { "func", "depth" } },
	{ "ftrace", "funcgraph_exit", on_return, 0, { "depth" } },
	{ 0 },
};
