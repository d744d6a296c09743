/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel fields that the programs read. libbpf finds their real offsets at load time. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "account/spawn.h"

#define TASK_RUNNING 0
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED 0x4
#define TASK_TRACED 0x8
#define TASK_DEAD 0x80
#define TASK_WAKING 0x200
#define TASK_NOLOAD 0x400
#define TASK_RTLOCK_WAIT 0x1000
#define TASK_FROZEN 0x8000
#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40
#define PF_IO_WORKER 0x10
#define PF_MEMALLOC 0x800
#define PF_USER_WORKER 0x4000
#define PF_KTHREAD 0x200000
#define SIGNAL_GROUP_EXIT 0x4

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

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	int counter;
} atomic_t;

struct upid {
	int nr;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct rq {
	struct task_struct *curr;
	u64 clock;
	u64 clock_task;
	u64 clock_pelt;
	unsigned long lost_idle_time;
	u64 prev_steal_time;
	u64 prev_steal_time_rq;
};

struct cfs_rq {
	struct rq *rq;
	int throttle_count;
	u64 throttled_clock_pelt;
	u64 throttled_clock_pelt_time;
	u64 throttled_clock_self;
	u64 throttled_clock_self_time;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
	unsigned char sched_delayed;
	u64 exec_start;
	u64 sum_exec_runtime;
};

struct sched_info {
	unsigned long pcount;
	unsigned long long run_delay;
	unsigned long long last_arrival;
	unsigned long long last_queued;
};

struct signal_struct {
	atomic_t live;
	int group_exit_code;
	unsigned int flags;
};

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	struct file *vm_file;
};

struct mm_struct {
	unsigned long start_stack;
	unsigned long arg_start;
	unsigned long arg_end;
	unsigned long env_end;
	struct file *exe_file;
};

struct kernfs_node {
	u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct thread_info {
	unsigned long flags;
	u32 status;
	u32 cpu;
	u64 preempt_count;
};

struct thread_struct {
	unsigned long fsbase; /* x86 */
	struct {
		unsigned long tp_value; /* arm64 */
	} uw;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	unsigned long stack_canary;
	unsigned int flags;
	int on_cpu;
	unsigned int cpu;
	int prio;
	bool throttled;
	struct sched_entity se;
	struct sched_info sched_info;
	struct mm_struct *mm;
	int exit_state;
	int exit_code;
	unsigned int sched_contributes_to_load : 1;
	unsigned int in_execve : 1;
	unsigned int in_iowait : 1;
	unsigned int frozen : 1;
	int pid;
	int tgid;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	u64 utime;
	u64 stime;
	u64 start_time;
	unsigned long min_flt;
	unsigned long maj_flt;
	char comm[COMM_SIZE];
	struct signal_struct *signal;
	struct css_set *cgroups;
	struct nameidata *nameidata;
	struct files_struct *files;
	int softirq_disable_cnt;
	struct thread_struct thread;
};

struct trace_event_raw_sys_enter {
	long id;
};

struct trace_event_raw_sys_exit {
	long ret;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#if defined(__TARGET_ARCH_x86)
struct pt_regs {
	unsigned long r14, bp, r10, r8, bx, cx, dx, si, di, orig_ax, ip, flags, sp;
};
#elif defined(__TARGET_ARCH_arm64)
struct pt_regs {
	u64 regs[31];
	u64 sp;
	u64 pc;
	u64 pstate;
	u64 orig_x0;
	s32 syscallno;
};
#else
#error "procstat knows the system calls of x86-64 and arm64 only"
#endif

#pragma clang attribute pop

#if defined(__TARGET_ARCH_x86)
#define TS_COMPAT 0x2
#define FLAGS_REGISTER flags
#define GOROUTINE_REGISTER r14
#define FRAME_REGISTER bp
#define FIRST_ARG_REGISTER di
#define SECOND_ARG_REGISTER si
#define THIRD_ARG_REGISTER dx
#define FIFTH_ARG_REGISTER r8
#define KPROBE_FIRST_ARG_REGISTER di
#define KPROBE_FOURTH_ARG_REGISTER cx
#define CALL_SENDTO 44
#define CALL_SENDMSG 46
#define CALL_SENDMMSG 307
#define IP_REGISTER ip
#define LINK_REGISTER(regs) 0
#define PT_REGS_WORDS 21

static __always_inline u64 task_thread_pointer(const struct task_struct *task)
{
	return task->thread.fsbase;
}

static __always_inline enum syscall_abi syscall_abi(const struct task_struct *task)
{
	return task->thread_info.status & TS_COMPAT ? ABI_I386 : ABI_X86_64;
}

static __always_inline long syscall_number(const struct pt_regs *regs)
{
	return (int)regs->orig_ax;
}

/* One of the first three arguments of a call that failed, and so left its registers alone. */
static __always_inline u64 syscall_arg(const struct pt_regs *regs, enum syscall_abi abi, int index)
{
	u64 compat[] = { (u32)regs->bx, (u32)regs->cx, (u32)regs->dx };
	u64 native[] = { regs->di, regs->si, regs->dx };

	return abi == ABI_I386 ? compat[index] : native[index];
}

/* The first four arguments of a call that has not returned. */
static __always_inline void read_syscall_args(const struct pt_regs *regs, enum syscall_abi abi,
					      u64 args[4])
{
	if (unlikely(abi == ABI_I386)) {
		for (int index = 0; index < 3; index++)
			args[index] = syscall_arg(regs, ABI_I386, index);
		args[3] = (u32)regs->si;
		/* Keeps clang from merging the branches into loads at a variable offset. */
		__asm__ volatile("" ::: "memory");
		return;
	}
	for (int index = 0; index < 3; index++)
		args[index] = syscall_arg(regs, ABI_X86_64, index);
	args[3] = regs->r10;
}
#else
#define TIF_32BIT (1UL << 22)
#define FLAGS_REGISTER pstate
#define GOROUTINE_REGISTER regs[28]
#define FRAME_REGISTER regs[29]
#define FIRST_ARG_REGISTER orig_x0
#define SECOND_ARG_REGISTER regs[1]
#define THIRD_ARG_REGISTER regs[2]
#define FIFTH_ARG_REGISTER regs[4]
#define KPROBE_FIRST_ARG_REGISTER regs[0]
#define KPROBE_FOURTH_ARG_REGISTER regs[3]
#define CALL_SENDTO 206
#define CALL_SENDMSG 211
#define CALL_SENDMMSG 269
#define IP_REGISTER pc
#define LINK_REGISTER(of) ((of)->regs[30])
#define PT_REGS_WORDS 33

static __always_inline u64 task_thread_pointer(const struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

static __always_inline enum syscall_abi syscall_abi(const struct task_struct *task)
{
	return task->thread_info.flags & TIF_32BIT ? ABI_ARM : ABI_ARM64;
}

static __always_inline long syscall_number(const struct pt_regs *regs)
{
	return regs->syscallno;
}

static __always_inline u64 syscall_arg(const struct pt_regs *regs, enum syscall_abi abi, int index)
{
	u64 args[] = { regs->orig_x0, regs->regs[1], regs->regs[2] };

	return abi == ABI_ARM ? (u32)args[index] : args[index];
}

static __always_inline void read_syscall_args(const struct pt_regs *regs, enum syscall_abi abi,
					      u64 args[4])
{
	for (int index = 0; index < 3; index++)
		args[index] = syscall_arg(regs, ABI_ARM64, index);
	args[3] = regs->regs[3];
}
#endif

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
