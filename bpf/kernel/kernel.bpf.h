/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reads a task's state in the same way on every supported kernel. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "account/spawn.h"
#include "bpf/kernel/arch.bpf.h"
#include "bpf/kernel/fields.bpf.h"

/*
 * Defines the two forms of a hook that bpf/host/preemption.h chooses between. @typed gets the
 * tracepoint's arguments as `args`, and @through_perf its trace record as `record`. Returning 0
 * from the second would hide the event from every other user of perf.
 */
#define PREEMPTIBLE_HOOK(name, tracepoint, typed, through_perf) \
	SEC("tp_btf/" #tracepoint)                              \
	int name(const u64 *args)                               \
	{                                                       \
		typed;                                          \
		return 0;                                       \
	}                                                       \
	SEC("?tracepoint")                                      \
	int name##_perf(const void *record)                     \
	{                                                       \
		through_perf;                                   \
		return 1;                                       \
	}

/*
 * The verifier allows no arithmetic on a pointer, but takes the result of a byte-order conversion
 * for a plain number. On a little-endian machine this conversion compiles to nothing.
 */
static __always_inline u64 address_of(const void *pointer)
{
	u64 address = (u64)pointer;

	__asm__("%0 = le64 %0" : "+r"(address));
	return address;
}

static __always_inline struct task_struct *current_task(void)
{
	return bpf_get_current_task_btf();
}

/* The registers that @task entered the kernel with. */
static __always_inline const struct pt_regs *task_regs(struct task_struct *task)
{
	return (const struct pt_regs *)bpf_task_pt_regs(task);
}

/* Also works on a sys_exit trace record, which has the number in the same place. */
static __always_inline long recorded_number(const struct trace_event_raw_sys_enter *record)
{
	return record->id;
}

static __always_inline long recorded_result(const struct trace_event_raw_sys_exit *record)
{
	return record->ret;
}

/* The call that @task, which is the current one, is making. */
static __always_inline enum spawn_call task_call(struct task_struct *task)
{
	return spawn_call_of(syscall_abi(task), syscall_number(task_regs(task)));
}

static __always_inline union comm task_comm(const struct task_struct *task)
{
	const u64 *words = (const u64 *)task->comm;

	return (union comm){ .words = { words[0], words[1] } };
}

// NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): the macro's switch covers every size
static __always_inline bool task_in_execve(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD(task, in_execve);
}

static __always_inline bool task_in_iowait(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD(task, in_iowait);
}

/*
 * Whether the sleep that @task is in, or is being woken from, is uninterruptible. A waker on
 * another CPU can set its state to TASK_WAKING before sched_switch fires, but leaves the
 * scheduler's note for the load average. The arithmetic saves the verifier a branch.
 */
static __always_inline bool task_uninterruptible(struct task_struct *task)
{
	u64 in_load = BPF_CORE_READ_BITFIELD(task, sched_contributes_to_load);

	return (task->__state / TASK_UNINTERRUPTIBLE | in_load) & 1;
}

/* Whether the freezer of cgroup v2 holds @task. That of v1 shows in its state. */
static __always_inline bool task_frozen(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD(task, frozen);
}

/* The field's size differs between kernels, which the bitfield macro allows for. */
static __always_inline bool task_on_cpu(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD(task, on_cpu);
}
// NOLINTEND(clang-analyzer-core.uninitialized.Assign)

/*
 * The CPU that @task is on, or is queued for. A kernel that keeps it in the task itself, as RHEL
 * 9's does, can also have a thread_info.cpu that is always 0.
 */
static __always_inline u32 task_cpu(const struct task_struct *task)
{
	return bpf_core_field_exists(task->cpu) ? task->cpu : task->thread_info.cpu;
}

/*
 * The time that a hypervisor has taken from @task's CPU since boot. The scheduler's own count needs
 * CONFIG_PARAVIRT_TIME_ACCOUNTING. The other is that of /proc/stat, and advances at timer ticks.
 */
static __always_inline u64 task_steal_clock(const struct task_struct *task)
{
	const struct rq *rq = task->se.cfs_rq->rq;

	if (bpf_core_field_exists(rq->prev_steal_time_rq))
		return rq->prev_steal_time_rq;
	return bpf_core_field_exists(rq->prev_steal_time) ? rq->prev_steal_time : 0;
}

/* The clock that sched_info uses, as the task's run queue last updated it. It is not ktime. */
static __always_inline u64 task_sched_clock(const struct task_struct *task)
{
	return task->se.cfs_rq->rq->clock;
}

/* The task that is running on @task's CPU. */
static __always_inline const struct task_struct *task_cpu_holder(const struct task_struct *task)
{
	return task->se.cfs_rq->rq->curr;
}

/*
 * The preempt_count of this CPU, which is running @task. On x86 it is a per-CPU variable, which BPF
 * can name only with CONFIG_KALLSYMS_ALL. So it is found by its @offset from the run queue.
 */
static __always_inline u32 preempt_count(const struct task_struct *task, s64 offset)
{
#if defined(__TARGET_ARCH_x86)
	u32 count = 0;

	bpf_probe_read_kernel(&count, sizeof(count),
			      (const void *)(address_of(task->se.cfs_rq->rq) + offset));
	return count;
#else
	return (u32)task->thread_info.preempt_count;
#endif
}
