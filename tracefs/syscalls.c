// SPDX-License-Identifier: MIT
/*
 * Members' system calls, fed to the rules of account/syscall.h. The raw events have every call but
 * not its ABI. The events that bear a call's name leave out 32-bit calls, and so tell which it was.
 */
#include <sys/syscall.h>

#include "tracefs/tracker.h"

#ifdef __x86_64__
#define OWN_ABI ABI_X86_64
#define OTHER_ABI ABI_I386
#else
#define OWN_ABI ABI_ARM64
#define OTHER_ABI ABI_ARM
#endif

static int on_entry(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task = member_task(tracker, event->tid);
	u64 time = event->record->time;

	/* The ABI is that of its last call until the exit settles it. */
	if (task && time >= tracker->calls_blind_until)
		call_enter(&task->syscall, task->syscall.abi == OTHER_ABI ? OTHER_ABI : OWN_ABI,
			   (u32)event_number(event, 0), &task->clock, time);
	return 0;
}

void syscalls_named(const struct tracker *tracker, u32 tid)
{
	struct task *task = member_task(tracker, tid);

	if (task)
		task->native = true;
}

void syscalls_joining_exec(struct task *task, u64 time)
{
	call_enter(&task->syscall, OWN_ABI, task->call == CALL_EXECVEAT ? SYS_execveat : SYS_execve,
		   &task->clock, time);
	task->native = true;
}

static int on_return(struct tracker *tracker, const struct trace_event *event)
{
	struct task *task = member_task(tracker, event->tid);
	struct ledger *ledger = tracker->ledger;
	long result = (long)event_number(event, 1);
	u64 time = event->record->time;
	struct call_state *call;
	u64 subject;
	enum call_end end;

	if (!task || time < tracker->calls_blind_until)
		return 0;
	call = &task->syscall;
	end = call_leave(call, result, task->group->since);
	if (end == CALL_DENIED)
		call->number = (u32)event_number(event, 0);
	/*
	 * A call that the kernel lacks has no named event in any ABI, and neither has an x32 call.
	 */
	if (task->native || (end == CALL_TIMED && call->number & X32_BIT))
		call->abi = OWN_ABI;
	else if (end == CALL_TIMED && result != -ENOSYS)
		call->abi = OTHER_ABI;
	task->native = false;
	if (end == CALL_UNSEEN || time < tracker->started)
		return 0;
	subject = call_subject(call, result);
	if (tracker->syscall_leaves && end == CALL_TIMED &&
	    callees_take_syscall(tracker, task, call_subject(call, 0), time))
		return -ENOMEM;
	return end == CALL_DENIED ?
		       ledger_count(ledger, subject, 1) :
		       ledger_time(ledger, subject, call_sample(call, &task->clock, time),
				   tracker->config->scales[0]);
}

/* Any call may have ended in what was lost. The first record after it may lack its named event. */
void syscalls_gap(struct tracker *tracker, u64 until)
{
	struct task *task;

	tracker->calls_blind_until = max_u64(tracker->calls_blind_until, until + 1);
	map_for_each(task, &tracker->members)
		task->syscall.phase = PHASE_UNKNOWN;
}

const struct event_spec syscall_events[] = {
	{ "raw_syscalls", "sys_exit", on_return, 0, { "id", "ret" } },
	{ "raw_syscalls", "sys_enter", on_entry, 0, { "id" } },
	{ 0 },
};
