// SPDX-License-Identifier: MIT
/*
 * --calls on ftrace. The user functions of the tree come from tracefs/frames.c. This adds the
 * kernel's: from function_graph or, where that is not available, as system calls.
 */
#include <string.h>

#include "stats/syscall_name.h"
#include "elf/kallsyms.h"
#include "tracefs/frames.h"
#include "tracefs/graph.h"
#include "tracefs/tracing.h"

struct call_view_state {
	struct map callees; /* by address or, with `syscall_leaves`, by subject */
	struct kallsyms kernel_names;
	bool syscall_leaves;
};

struct named_callee {
	struct callee callee;
	char name[];
};

static const struct callee *add_callee(struct tracker *tracker, u64 key, const char *name)
{
	struct call_view_state *state = view_state(tracker, VIEW_CALL);
	struct named_callee *named =
		map_find_or_add(&state->callees, key, 0, NULL, sizeof(*named) + strlen(name) + 1);

	if (!named)
		return NULL;
	stpcpy(named->name, name);
	named->callee = call_tree_kernel_callee(tracker->calls, named->name);
	return &named->callee;
}

/* Adds an entry into @callee, or with NULL an exit. The call has @depth kernel calls under it. */
static int take_kernel_call(struct tracker *tracker, const struct task *task,
			    const struct callee *callee, u32 depth, u64 time)
{
	struct stored_stack *stored;
	int result = 0;

	if (!task || time < max_u64(tracker->started, tracker->calls_blind_until))
		return 0;
	stored = frames_find_or_add(tracker, task, task->tid);
	if (!stored)
		return -ENOMEM;
	path_leave_kernel(tracker->calls, &stored->path, depth + !callee, 0);
	if (!callee)
		path_leave_kernel(tracker->calls, &stored->path, depth, time);
	else if (stored->path.in_kernel == depth) /* or else its callers were not seen */
		result = path_enter(tracker->calls, &stored->path, callee, time);
	frames_drop_if_empty(tracker, task, task->tid);
	return result;
}

static int on_entry(struct tracker *tracker, const struct trace_event *event)
{
	const struct call_view_state *state = view_state(tracker, VIEW_CALL);
	u64 address = event_number(event, 0);
	const struct callee *callee = map_get(&state->callees, address, 0);

	if (!callee) {
		const char *name = kallsyms_find(&state->kernel_names, address);
		char number[24];

		snprintf(number, sizeof(number), "0x%llx", address);
		callee = add_callee(tracker, address, name ? name : number);
	}
	if (!callee)
		return -ENOMEM;
	return take_kernel_call(tracker, member_task(tracker, event->tid), callee,
				(u32)event_number(event, 1), event->record->time);
}

static int on_return(struct tracker *tracker, const struct trace_event *event)
{
	return take_kernel_call(tracker, member_task(tracker, event->tid), NULL,
				(u32)event_number(event, 0), event->record->time);
}

/* A call's ABI, and so its name, is only certain at its exit. Both of its ends are added then. */
static int on_syscall(struct tracker *tracker, struct task *task, u64 subject, struct sample sample,
		      u64 time)
{
	const struct call_view_state *state = view_state(tracker, VIEW_CALL);
	const struct callee *callee = map_get(&state->callees, subject, 0);

	/* Past the limit, the syscall view has counted the call as lost. */
	if (!state->syscall_leaves || (!callee && state->callees.count >= MAX_SYSCALL_SUBJECTS))
		return 0;
	if (!callee)
		callee = add_callee(tracker, subject, syscall_name(subject).name);
	if (!callee || take_kernel_call(tracker, task, callee, 0, time - sample.ns))
		return -ENOMEM;
	return take_kernel_call(tracker, task, NULL, 0, time);
}

/*
 * This must run before the probes are defined. They show as events of the top level, which would
 * then look as if another tracer were using it.
 */
static int prepare(struct tracing *tracing, struct tracker *tracker, struct error *error)
{
	static const struct event_spec events[] = {
		{ "ftrace", "funcgraph_entry", on_entry, 0, { "func", "depth" } },
		{ "ftrace", "funcgraph_exit", on_return, 0, { "depth" } },
	};
	struct call_view_state *state = view_state(tracker, VIEW_CALL);
	const struct call_filter *filter = &tracker->config->plan.call_filter;
	struct graph_tree wanted = { .depth = filter->kernel_depth,
				     .first_pid = tracing_first_pid(tracing, tracker),
				     .kb = tracing->channel_kb };
	struct error refusal;
	int result;

	tracker->calls = &tracker->ledger->calls;
	tracker->calls->filter = filter;
	tracker->calls->lost = &tracker->ledger->lost.counts[LOSS_CALLS];
	if (!filter->kernel_depth)
		return 0;
	if (graph_start_tree(&tracing->session, tracing->main, wanted, &refusal)) {
		source_caveat(tracing->source, "%.200s, so system calls are the call tree's leaves",
			      refusal.cause);
		state->syscall_leaves = true;
		return tracker_add_view(tracker, VIEW_SYSCALL, &syscall_trace_view) ?
			       error_no_memory(error) :
			       0;
	}
	tracing->graph = vec_push_new(&tracing->channels, sizeof(struct channel));
	result = tracing->graph ?
			 kallsyms_read(&state->kernel_names, tracker->config->target->proc) :
			 -ENOMEM;
	for (size_t i = 0; !result && i < ARRAY_SIZE(events); i++)
		result = decoder_add(&tracing->graph->decoder, &events[i]);
	return result ? setting_failure("function_graph", result, error) : 0;
}

static void release(void *context)
{
	struct call_view_state *state = context;

	map_clear(&state->callees, free);
	kallsyms_clear(&state->kernel_names);
}

const struct trace_view call_trace_view = {
	.state_size = sizeof(struct call_view_state),
	.prepare = prepare,
	.release = release,
	.on_syscall = on_syscall,
};
