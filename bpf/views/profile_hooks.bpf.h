/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The programs of --profile. Each copies a thread's registers and stacks; none unwinds user code.
 */
#pragma once

#include "bpf/kernel/sleeps.bpf.h"
#include "bpf/kernel/tasks.bpf.h"
#include "bpf/views/profile.bpf.h"
#include "bpf/views/profile_capture.bpf.h"

#define RED_ZONE 128 /* an epilogue's unwind rules can name words below the stack pointer */

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} profile_samples SEC(".maps");

struct stack_survey profile_survey = {};

/* The pages of a user stack that are to be copied. */
struct stack_extent {
	u64 start;
	u64 end;
};

static __always_inline bool has_user_stack(struct task_struct *task)
{
	return task->mm && !task_in_execve(task) &&
	       !(task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER | PF_EXITING));
}

/*
 * The main thread's stack ends at its arguments, and the C library puts any other thread's TLS just
 * above its stack. Neither can lie inside a stack, so the nearer one is a safe bound.
 */
static __always_inline struct stack_extent stack_extent_of(struct task_struct *task)
{
	u64 start = (task_regs(task)->sp - RED_ZONE) & ~(u64)(STACK_PAGE - 1);
	u64 size = min_u64(task->mm->start_stack - start, task_thread_pointer(task) - start);

	if (size >= MAX_STACK_PAGES * STACK_PAGE)
		size = FOREIGN_STACK_PAGES * STACK_PAGE - 1;
	return (struct stack_extent){ start, start + (size | (STACK_PAGE - 1)) + 1 };
}

/*
 * Reserves a sample, and fills all but its stacks. Returns NULL, and counts the loss, if the ring
 * is full. The caller must submit or discard @record either way.
 */
static __always_inline struct stack_sample *sample_begin(struct bpf_dynptr *record, u32 slot,
							 struct task_struct *task, u32 activity,
							 struct stack_extent extent,
							 const struct capture *capture)
{
	const struct core_thread *thread = threads_at(slot);
	const struct core_process *process = process_of(thread);
	u64 frames_at = sizeof(struct stack_sample) + extent.end - extent.start;
	u64 frame_bytes = capture->count * sizeof(struct captured_frame);
	struct stack_sample *sample;

	bpf_ringbuf_reserve_dynptr(&profile_samples, frames_at + frame_bytes, 0, record);
	barrier_var(frame_bytes);
	if (frame_bytes <= sizeof(capture->frames))
		bpf_dynptr_write(record, frames_at, (void *)capture->frames, frame_bytes, 0);
	sample = bpf_dynptr_data(record, 0, sizeof(*sample));
	if (!sample || !thread || !process) {
		lose(view_loss(VIEW_PROFILE));
		return NULL;
	}
	sample->time = bpf_ktime_get_ns();
	sample->who = process->who;
	sample->stack_start = extent.start;
	sample->slot = slot;
	sample->activity = activity;
	sample->flags = (has_user_stack(task) ? 0 : SAMPLE_KERNEL_ONLY) |
			(process->anonymous ? SAMPLE_NO_ROW : 0) |
			(thread->serving ? SAMPLE_IN_REQUEST : 0) |
			capture->whole * SAMPLE_CAPTURED_ALL;
	sample->process = thread->process;
	sample->runtime.word = process->runtime.choice.word;
	sample->captured = capture->count;
	sample->thread_id =
		thread->owner == key_index(TABLE_THREADS, slot) ? thread->global_tid : 0;
	bpf_probe_read_kernel(sample->registers, PT_REGS_WORDS * sizeof(u64), task_regs(task));
	return sample;
}

/* @size is the result of a helper that has written the sample's kernel frames. */
static __always_inline void count_kernel_frames(struct stack_sample *sample, long size)
{
	sample->kernel_frames = size > 0 ? size / sizeof(u64) : 0;
}

/*
 * Page by page, because a read fails whole, and a large frame can have pages that were never used.
 * A read that fails fills the page with zeros. Only a read from an @other task can fault a page in.
 */
static __always_inline void copy_pages(struct bpf_dynptr *record, struct stack_extent extent,
				       struct task_struct *other)
{
	u64 start = extent.start;

	for (u32 offset = 0; offset < MAX_STACK_PAGES * STACK_PAGE; offset += STACK_PAGE) {
		void *page =
			bpf_dynptr_data(record, sizeof(struct stack_sample) + offset, STACK_PAGE);

		if (!page || start + offset >= extent.end)
			return;
		if (!other)
			bpf_probe_read_user(page, STACK_PAGE, (const void *)(start + offset));
		else if (profile_survey.touched >> offset / STACK_PAGE & 1)
			bpf_copy_from_user_task(page, STACK_PAGE, (const void *)(start + offset),
						other, 0);
		else
			bpf_probe_read_kernel(page, STACK_PAGE, NULL);
	}
}

/* @timer is the context of the timer's interrupt, or NULL at a switch. */
static __always_inline void sample_current(u32 slot, u32 activity, void *timer)
{
	const struct capture *capture = empty_capture(CAPTURES_CURRENT);
	struct task_struct *task = current_task();
	struct stack_extent extent = { 0 };
	struct stack_sample *sample;
	struct bpf_dynptr record;

	if (!capture)
		return;
	if (has_user_stack(task)) {
		extent = stack_extent_of(task);
		capture_current(slot);
	}
	sample = sample_begin(&record, slot, task, activity, extent, capture);
	if (!sample) {
		bpf_ringbuf_discard_dynptr(&record, BPF_RB_NO_WAKEUP);
		return;
	}
	count_kernel_frames(
		sample,
		timer ? bpf_get_stack(timer, sample->kernel, sizeof(sample->kernel), 0) :
			bpf_get_task_stack(task, sample->kernel, sizeof(sample->kernel), 0));
	copy_pages(&record, extent, NULL);
	bpf_ringbuf_submit_dynptr(&record, BPF_RB_NO_WAKEUP);
}

/* Ends the held sample of the thread in @slot, if it has one and has run since. */
static __always_inline void release_if_resumed(u32 slot)
{
	const struct profile_thread *profile = profile_threads_at(slot);
	u64 held = profile ? READ_ONCE(profile->held) : 0;
	const struct core_thread *thread = unlikely(held) ? threads_at(slot) : NULL;

	if (thread && off_cpu_stretch(thread) != held)
		profile_release(slot);
}

/* Returning 0 keeps perf from writing a sample of its own. */
SEC("perf_event")
int profile_timer(void *context)
{
	const struct task_struct *task = current_task();
	int slot = maybe_member(task) && state.started ? thread_known(task) : SLOT_MISSING;

	release_if_resumed(slot); /* in case its switch-in was hidden */
	if (is_member(process_of(threads_at(slot))))
		sample_current(slot, ACTIVITY_RUNNING, context);
	return 0;
}

static __noinline void wake_sampler(void)
{
	struct core_event event = { .kind = CORE_MEMBER_SLEPT };

	if (__sync_lock_test_and_set(&state.sampler_dozes, 0))
		bpf_ringbuf_output(&events, &event, sizeof(event), 0);
}

/*
 * A sleep of a few microseconds ends before its stack can be copied from another CPU. The thread's
 * next sleep of the same kind stands in for it, and is copied here, where nothing can change it.
 */
static __noinline void take_owed_sample(u32 slot, struct profile_thread *profile)
{
	const struct core_thread *thread = threads_at(slot);
	u32 activity = profile->owed_activity;

	if (!thread || !activity || thread->sleep.kind != profile->owed_kind)
		return;
	profile->owed_activity = 0;
	sample_current(slot, activity, NULL);
}

/*
 * Runs at the end of on_switch(), which has brought both threads' records up to date. It has no
 * program of its own, because a second program on the tracepoint would cost several times its work.
 */
static __always_inline void profile_after_switch(const struct core_cpu *cpu,
						 const struct task_struct *prev)
{
	struct profile_thread *profile;

	if (cpu->task)
		release_if_resumed(cpu->thread);
	profile = profile_threads_at(cpu->departed);
	if (!profile)
		return;
	release_if_resumed(cpu->departed); /* in case its switch-in was hidden */
	if (unlikely(profile->owed_activity) && prev->__state != TASK_DEAD)
		take_owed_sample(cpu->departed, profile);
	if (unlikely(READ_ONCE(state.sampler_dozes)) && prev->__state != TASK_RUNNING)
		wake_sampler();
}

/* A page of a file could be on a file system that never answers, so such a stack is not read. */
static long keep_within(struct task_struct *task, struct vm_area_struct *area,
			struct stack_extent *extent)
{
	extent->start = max_u64(extent->start, area->vm_start);
	extent->end = area->vm_file ? extent->start : min_u64(extent->end, area->vm_end);
	return 0;
}

/* A thread that has slept this long is sampled even if its memory map stays locked. */
#define LOCKED_MAP_NS 100000000

/* Returns false if the thread is better sampled later. Copying must not wait for the map's lock. */
static __always_inline bool find_readable_stack(struct task_struct *task, u64 off_ns,
						struct stack_extent *extent)
{
	if (!has_user_stack(task))
		return true;
	*extent = stack_extent_of(task);
	if (!bpf_find_vma(task, task_regs(task)->sp, keep_within, extent, 0))
		return true;
	extent->end = extent->start;
	return off_ns > LOCKED_MAP_NS;
}

/* Such a wait would be in every sample, however short it is. */
static __always_inline bool waits_for_sampler(const struct task_struct *task)
{
	const struct task_struct *sampler = current_task();

	return task_cpu_holder(task) == sampler &&
	       task->sched_info.last_queued >= sampler->sched_info.last_arrival;
}

/* What a thread that is not on a CPU is doing, or 0 if it is not to be sampled now. */
static __always_inline u32 off_cpu_activity(struct task_struct *task,
					    const struct core_thread *thread)
{
	if (task_on_cpu(task))
		return 0;
	if (task->__state != TASK_RUNNING && thread_has_slept(thread))
		return thread->sleep.kind;
	if (task->__state != TASK_RUNNING && thread->sleep.kind == KIND_UNSEEN)
		return 0;
	return waits_for_sampler(task) ? 0 : ACTIVITY_WAITING;
}

/*
 * Makes a sample of the @stretch stand, unless the thread has run since. A switch-in writes the
 * thread's record and then reads `held`. This does the opposite, so one of the two sees the other.
 */
static __always_inline bool hold_sample(struct profile_thread *profile,
					const struct core_thread *thread, u64 stretch)
{
	if (off_cpu_stretch(thread) != stretch)
		return false;
	__sync_lock_test_and_set(&profile->held, stretch);
	return off_cpu_stretch(thread) == stretch || !__sync_lock_test_and_set(&profile->held, 0);
}

/* The loader runs this for one waiting or sleeping thread at a time. See struct stack_survey. */
SEC("iter.s/task")
int profile_off_cpu(const struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	int slot = task ? thread_known(task) : SLOT_MISSING;
	struct core_thread *thread = threads_at(slot);
	const struct core_process *process = process_of(thread);
	struct profile_thread *profile = profile_threads_at(slot);
	struct capture *capture = empty_capture(CAPTURES_OTHER);
	struct stack_extent extent = { 0 };
	struct stack_sample *sample;
	struct bpf_dynptr record;
	u32 activity, kind;
	u64 off_cpu, now;

	if (!task || !is_member(process) || !thread || !profile || !capture || profile->held ||
	    profile->resumed)
		return 0;
	off_cpu = off_cpu_stretch(thread);
	sleep_update_kind(thread);
	kind = thread->sleep.kind;
	activity = off_cpu_activity(task, thread);
	now = member_clock(process, bpf_ktime_get_ns());
	if (!activity || !off_cpu ||
	    !find_readable_stack(task, sat_sub(now, thread->left_at), &extent))
		return 0;
	if (!profile_survey.off_cpu && extent.end > extent.start &&
	    (extent.start != profile_survey.start || extent.end != profile_survey.end)) {
		profile_survey = (struct stack_survey){ off_cpu, extent.start, extent.end,
							task_regs(task)->sp };
		/* The sample is of this instant, and is owed if the thread runs first. */
		profile->owed_kind = kind;
		profile->owed_activity = activity;
		return 0;
	}
	if (profile_survey.off_cpu) {
		if (profile_survey.off_cpu != off_cpu || profile_survey.start != extent.start)
			return 0;
		profile->owed_activity = 0;
	}
	if (extent.end > extent.start)
		capture_other(capture, task, process);
	sample = sample_begin(&record, slot, task, activity, extent, capture);
	if (sample) {
		sample->off_since = thread->left_at;
		sample->taken_at = now;
		sample->flags |= SAMPLE_HELD;
		count_kernel_frames(sample, bpf_get_task_stack(task, sample->kernel,
							       sizeof(sample->kernel), 0));
		copy_pages(&record, extent, task);
		if (hold_sample(profile, thread, off_cpu)) {
			bpf_ringbuf_submit_dynptr(&record, BPF_RB_NO_WAKEUP);
			return 0;
		}
		profile->owed_kind = kind;
		profile->owed_activity = activity;
	}
	bpf_ringbuf_discard_dynptr(&record, BPF_RB_NO_WAKEUP);
	return 0;
}
