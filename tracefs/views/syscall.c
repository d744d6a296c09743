// SPDX-License-Identifier: MIT
/*
 * --syscalls on ftrace, by the rules of account/syscall.h. The raw_syscalls events have every call,
 * but not its ABI. The events that are named after a call leave out 32-bit calls, so whether one of
 * those was recorded too tells the ABI.
 */
#include <string.h>
#include <sys/syscall.h>

#include "stats/call_class.h"
#include "tracefs/spans.h"
#include "tracefs/tasks.h"
#include "tracefs/tracing.h"

#define MAX_PROCESS_SYSCALLS (1U << 20) /* entries for --per-process */

struct syscall_task {
	struct call_state call;
	bool native; /* a named event has shown that the open call is of the kernel's own ABI */
};

static struct syscall_task *state_of(const struct tracker *tracker, struct task *task)
{
	return task_state(tracker, task, VIEW_SYSCALL);
}

/*
 * No trace record says what a descriptor is, or what a futex is for. So a call is idle only if its
 * arguments alone show that it waits for work.
 */
static void begin_span(struct task *task, const struct sleep_facts *facts, u64 time)
{
	enum call_class class = call_class_of(call_classes(), facts);

	task->spans->waits_for_work = class == CLASS_FUTEX ?
					      futex_use_of(facts->args) == FUTEX_PARKS :
					      reason_in_call(facts, class) & KIND_IDLE;
	span_mark(&task->spans->thread, MARK_CALL, time);
}

static int on_entry(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task = member_task(tracker, event->tid);
	u64 time = event->record->time;
	struct sleep_facts facts;
	struct call_state *call;

	if (!task || time < tracker->calls_blind_until)
		return 0;
	call = &state_of(tracker, task)->call;
	/* Until the exit settles it, the ABI is taken to be that of the task's last call. */
	call_enter(call, call->abi == OTHER_ABI ? OTHER_ABI : OWN_ABI, (u32)event_number(event, 0),
		   &task->clock, time);
	if (!config_has_syscall_spans(tracker->config))
		return 0;
	facts = (struct sleep_facts){ .number = (s32)call->number, .abi = (u8)call->abi };
	for (int i = 0; i < (int)ARRAY_SIZE(facts.args); i++)
		facts.args[i] = event_word(event, 1, i);
	begin_span(task, &facts, time);
	return 0;
}

static void on_named_event(struct tracker *tracker, u32 tid)
{
	struct task *task = member_task(tracker, tid);

	if (task)
		state_of(tracker, task)->native = true;
}

static int on_joining_exec(struct tracker *tracker, struct task *task, u64 time)
{
	call_enter(&state_of(tracker, task)->call, OWN_ABI,
		   task->call == CALL_EXECVEAT ? SYS_execveat : SYS_execve, &task->clock, time);
	state_of(tracker, task)->native = true;
	if (config_has_syscall_spans(tracker->config))
		begin_span(task, &(struct sleep_facts){ .number = -1 }, time);
	return 0;
}

/* For --per-process. */
static int add_to_process(const struct tracker *tracker, struct task *task, u64 subject,
			  struct sample sample)
{
	u64 sums[BIN_SUMS] = { [CALLS_MADE] = 1,
			       [CALLS_FAILED] = subject_failed(subject),
			       [CALLS_ONCPU_NS] = sample.oncpu_ns,
			       [CALLS_OFFCPU_NS] = sample.ns - sample.oncpu_ns };

	if (!config_has_view(tracker->config, VIEW_PROCESS_SYSCALL))
		return 0;
	return task_add_sums(tracker, task, VIEW_PROCESS_SYSCALL, subject >> OUTCOME_BITS, sums);
}

static int on_return(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task = member_task(tracker, event->tid);
	long result = (long)event_number(event, 1);
	u64 time = event->record->time;
	struct call_state *call;
	struct destination to;
	struct sample sample;
	enum call_end end;

	if (!task || time < tracker->calls_blind_until)
		return 0;
	call = &state_of(tracker, task)->call;
	end = call_leave(call, result, task->group->since);
	if (end == CALL_DENIED)
		call->number = (u32)event_number(event, 0);
	/* An x32 call has no named event either, and nor has a call that the kernel lacks. */
	if (state_of(tracker, task)->native || (end == CALL_TIMED && call->number & X32_BIT))
		call->abi = OWN_ABI;
	else if (end == CALL_TIMED && result != -ENOSYS)
		call->abi = OTHER_ABI;
	state_of(tracker, task)->native = false;
	if (end == CALL_UNSEEN || time < tracker->started)
		return 0;
	to = (struct destination){ call_subject(call, result) };
	sample = end == CALL_TIMED ? call_sample(call, &task->clock, time) : (struct sample){ 0 };
	if (add_to_process(tracker, task, to.subject, sample))
		return -ENOMEM;
	if (end == CALL_DENIED) {
		tally_count(&tracker->tally, to, 1);
		return tracker->tally.error;
	}
	tally_time(&tracker->tally, to, sample);
	if (views_notify(tracker, on_syscall, task, call_subject(call, 0), sample, time) ||
	    (config_has_syscall_spans(tracker->config) &&
	     spans_end_call(tracker, task, &task->spans->thread.marks[MARK_CALL].spent,
			    call_subject(call, 0), sample, time)))
		return -ENOMEM;
	return tracker->tally.error;
}

static int on_listing(struct tracker *tracker, struct task *task, struct sleeper *sleeper, u64 time)
{
	const struct call_state *call = &state_of(tracker, task)->call;

	if (call->phase == PHASE_INSIDE) {
		sleeper->call = call_subject(call, 0);
		sleeper->call_ns = sat_sub(time, call->entered);
	}
	return 0;
}

static int on_run_end(struct tracker *tracker, struct task *task, u64 time)
{
	struct span_owner thread = span_owner_of(tracker, task, time);

	return spans_take_open_syscall(&tracker->reporter, &thread, &state_of(tracker, task)->call,
				       time);
}

/* Any call may have ended in the lost records. */
static int on_gap(struct tracker *tracker, u32 cpu, bool scheduler)
{
	struct task *task;

	map_for_each(task, &tracker->members)
		state_of(tracker, task)->call.phase = PHASE_UNKNOWN;
	return 0;
}

static int enable_named_events(struct tracefs_instance *instance)
{
	char **names = tracefs_system_events(NULL, "syscalls"), file[SETTING_SIZE];
	int result = names ? 0 : -ENOENT;

	for (char **name = names; !result && *name; name++) {
		snprintf(file, sizeof(file), "events/syscalls/%s/enable", *name);
		if (!strncmp(*name, "sys_enter_", strlen("sys_enter_")))
			result = setting_write(instance, file, "1");
	}
	tracefs_list_free(names);
	return result;
}

static int enable(struct tracing *tracing, struct tracker *tracker, struct error *error)
{
	static const struct event_spec events[] = {
		{ "raw_syscalls", "sys_exit", on_return, 0, { "id", "ret" } },
		{ "raw_syscalls", "sys_enter", on_entry, 0, { "id", "args" } },
		{ 0 },
	};
	struct channel *channel;
	int result = tracing_open_channel(tracing, tracker, "calls", false, &channel, error);

	if (result)
		return result;
	channel->shows_running = true;
	channel->on_other_event = on_named_event;
	tracker->ledger->aggregates[VIEW_SYSCALL].limit = MAX_SYSCALL_SUBJECTS;
	tracker->ledger->aggregates[VIEW_SYSCALL].lost = &tracker->ledger->lost.counts[LOSS_CALLS];
	tracker->ledger->aggregates[VIEW_PROCESS_SYSCALL].limit = MAX_PROCESS_SYSCALLS;
	tracker->ledger->aggregates[VIEW_PROCESS_SYSCALL].lost =
		&tracker->ledger->lost.counts[LOSS_CALLS];
	/* The named events go first, so that no native call is ever recorded without one. */
	result = enable_named_events(channel->instance);
	return result ? setting_failure("the system call events", result, error) :
			decoder_enable(&channel->decoder, channel->instance, events, error);
}

const struct trace_view syscall_trace_view = {
	.task_size = sizeof(struct syscall_task),
	.enable = enable,
	.on_gap = on_gap,
	.on_run_end = on_run_end,
	.on_listing = on_listing,
	.on_joining_exec = on_joining_exec,
};
