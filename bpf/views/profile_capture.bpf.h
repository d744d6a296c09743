/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Copies the struct captured_frame list of a sample. It follows pointers and interprets nothing;
 * src/runtimes/ checks what it finds.
 */
#pragma once

#include "bpf/kernel/runtimes.bpf.h"
#include "bpf/views/profile_abi.h"

#define CAPTURE_STEPS 2048   /* for a Python process's threads, and then the frames of one */
#define THREAD_ID_REACH 4096 /* a pthread_t is the thread pointer, or lies just below it */

struct address_range {
	u64 start;
	u64 end;
};

struct capture {
	struct runtime_layout layout;
	u64 thread_pointer;
	u64 interpreter; /* the next of each to visit */
	u64 thread;
	u64 frame;
	struct address_range stack;	/* Go: of the goroutine */
	struct address_range written;	/* the runtime's own state, which no file has to supply */
	struct address_range anonymous; /* the latest mapping that was found to have no file */
	u32 count;
	u32 whole;
	struct captured_frame frames[MAX_CAPTURED];
};

/* A timer or a switch can interrupt the iterator, but not each other. */
enum capturer {
	CAPTURES_CURRENT,
	CAPTURES_OTHER,
	CAPTURERS,
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, CAPTURERS);
	__type(key, u32);
	__type(value, struct capture);
} profile_captures SEC(".maps");

static __always_inline struct capture *capture_of(u32 capturer)
{
	return bpf_map_lookup_elem(&profile_captures, &capturer);
}

/* `other` is NULL for the current task. */
struct capturing {
	struct capture *capture;
	struct task_struct *other;
};

static __always_inline bool range_has(const struct address_range *range, u64 address)
{
	return address - range->start < range->end - range->start;
}

static long note_anonymous(struct task_struct *task, struct vm_area_struct *area,
			   struct capturing *job)
{
	if (!area->vm_file)
		job->capture->anonymous = (struct address_range){ area->vm_start, area->vm_end };
	return 0;
}

/* A page of a file could be on a file system that never answers, so it is not read. */
static __noinline u64 peek_other(struct capturing *job, u64 address)
{
	const struct capture *capture = job->capture;
	u64 word = 0;

	if (!range_has(&capture->written, address) && !range_has(&capture->anonymous, address)) {
		bpf_find_vma(job->other, address, note_anonymous, job, 0);
		if (!range_has(&capture->anonymous, address))
			return 0;
	}
	/* The read stays within its page, and so within the mapping. */
	bpf_copy_from_user_task(&word, sizeof(word), (const void *)(address & ~7ULL), job->other,
				0);
	return word >> address % 8 * 8;
}

/* The word at @address, or 0. Of a field that is not aligned, only the low bytes are right. */
static __always_inline u64 peek(struct capturing *job, enum capturer capturer, u64 address)
{
	u64 word = 0;

	if (capturer == CAPTURES_OTHER)
		return peek_other(job, address);
	bpf_probe_read_user(&word, sizeof(word), (const void *)address);
	return word;
}

/* Returns whether there is room for more. */
static __always_inline bool keep_frame(struct capture *capture, u64 at, u64 value, u64 check)
{
	capture->frames[masked_index(capture->count, MAX_CAPTURED)] =
		(struct captured_frame){ at, value, check };
	return ++capture->count < MAX_CAPTURED;
}

/* The steps below return whether there is another. */

static __always_inline bool python_find_thread(struct capturing *job, enum capturer by)
{
	struct capture *capture = job->capture;
	const struct python_path *path = &capture->layout.python;
	u64 thread = capture->thread;

	if (!thread) {
		if (!capture->interpreter)
			return false;
		capture->thread = peek(job, by, capture->interpreter + path->threads);
		capture->interpreter = peek(job, by, capture->interpreter + path->next_interpreter);
		return true;
	}
	capture->thread = peek(job, by, thread + path->next_thread);
	if (capture->thread_pointer - peek(job, by, thread + path->thread_id) >= THREAD_ID_REACH)
		return true;
	if (path->cframe)
		thread = peek(job, by, thread + path->cframe);
	capture->frame = peek(job, by, thread + path->current_frame);
	return true;
}

static __always_inline bool python_step(struct capturing *job, enum capturer by)
{
	struct capture *capture = job->capture;
	const struct python_path *path = &capture->layout.python;
	u64 frame = capture->frame, code, check;

	if (!frame)
		return python_find_thread(job, by);
	code = peek(job, by, frame + path->code) & ~1ULL; /* from 3.14 on, that bit is a tag */
	check = python_check(peek(job, by, code + path->name),
			     peek(job, by, code + path->first_line),
			     peek(job, by, code + path->file));
	check |= (u8)peek(job, by, frame + path->entry_mark);
	capture->frame = peek(job, by, frame + path->previous_frame);
	capture->whole = !capture->frame;
	return keep_frame(capture, code, peek(job, by, frame + path->instruction), check) &&
	       capture->frame;
}

static __always_inline bool go_step(struct capturing *job, enum capturer by)
{
	struct capture *capture = job->capture;
	u64 frame = capture->frame;

	capture->frame = peek(job, by, frame);
	if (range_has(&capture->stack, frame) &&
	    !keep_frame(capture, frame, peek(job, by, frame + sizeof(u64)), capture->frame))
		return false;
	return capture->frame && capture->frame != frame;
}

/* A young closure moves at the next collection, but its SharedFunctionInfo stays. */
static __always_inline bool v8_step(struct capturing *job, enum capturer by)
{
	struct capture *capture = job->capture;
	u64 frame = capture->frame, function = peek(job, by, frame - V8_FUNCTION_BELOW);

	capture->frame = peek(job, by, frame);
	if (function & V8_TAG &&
	    !keep_frame(capture, frame,
			peek(job, by, function - V8_TAG + capture->layout.shared_info), 0))
		return false;
	return capture->frame > frame;
}

static long step_current(u32 unused, struct capturing *job)
{
	u32 kind = job->capture->layout.label.kind;

	if (kind == RUNTIME_PYTHON)
		return !python_step(job, CAPTURES_CURRENT);
	return kind == RUNTIME_GO ? !go_step(job, CAPTURES_CURRENT) :
				    !v8_step(job, CAPTURES_CURRENT);
}

static long step_other(u32 unused, struct capturing *job)
{
	return job->capture->layout.label.kind == RUNTIME_PYTHON ?
		       !python_step(job, CAPTURES_OTHER) :
		       !go_step(job, CAPTURES_OTHER);
}

/* Returns false unless the thread has left a goroutine's stack for its system stack. */
static __always_inline bool go_begin(struct capturing *job, enum capturer by,
				     const struct pt_regs *regs)
{
	struct capture *capture = job->capture;
#ifdef __TARGET_ARCH_x86
	u64 running = peek(job, by, capture->thread_pointer - sizeof(u64));
#else
	u64 running = regs->GOROUTINE_REGISTER;
#endif
	u64 m = peek(job, by, running + GO_M), g = peek(job, by, m + GO_CURRENT_G), saved, top;

	if (peek(job, by, g + GO_M) != m)
		g = peek(job, by, m + GO_CURRENT_G + sizeof(u64));
	if (!m || peek(job, by, g + GO_M) != m)
		return false;
	capture->stack.start = peek(job, by, g + GO_STACK_LOW);
	capture->stack.end = peek(job, by, g + GO_STACK_HIGH);
	if (range_has(&capture->stack, regs->sp))
		return false;
	/* C code may keep no frame pointers. The vDSO does, and Go saves nothing to call it. */
	saved = peek(job, by, g + GO_SAVED_FP);
	if (!range_has(&capture->stack, saved))
		saved = peek(job, by, g + GO_SAVED_FP + sizeof(u64));
	if (running == g || !range_has(&capture->stack, saved))
		return true;
	capture->frame = saved;
	top = peek(job, by, g + GO_SAVED_SP);
	if (top < saved)
		keep_frame(capture, GO_TOP_WORD, peek(job, by, top), saved);
	return true;
}

static __always_inline void capture_frames(struct capturing *job, enum capturer by,
					   struct task_struct *task,
					   const struct core_process *process)
{
	const struct pt_regs *regs = task_regs(task);
	struct capture *capture = job->capture;
	u64 address = process->runtime.address;

	capture->layout = *layout_of(process);
	capture->thread_pointer = task_thread_pointer(task);
	capture->frame = regs->FRAME_REGISTER;
	capture->written = (struct address_range){ address, address + capture->layout.state_size };
	capture->anonymous = (struct address_range){ 0 };
	if (!capture->layout.label.known)
		return;
	if (capture->layout.label.kind == RUNTIME_PYTHON) {
		capture->thread = capture->frame = 0;
		capture->interpreter = peek(job, by, address + capture->layout.python.interpreters);
	} else if (capture->layout.label.kind == RUNTIME_GO) {
		if (!go_begin(job, by, regs))
			return;
	} else if (capture->layout.label.kind != RUNTIME_NODE || by == CAPTURES_OTHER) {
		return;
	}
	bpf_loop(CAPTURE_STEPS, by == CAPTURES_OTHER ? step_other : step_current, job, 0);
}

/* Returns a capture that has no frames, or NULL. */
static __always_inline struct capture *empty_capture(enum capturer capturer)
{
	struct capture *capture = capture_of(capturer);

	if (capture)
		capture->count = capture->whole = 0;
	return capture;
}

/* Linux 6.1 verifies this function even where no branch leads to it. */
__noinline int capture_current(u32 slot)
{
	struct capturing job = { view_is_on(VIEW_PROFILE) ? capture_of(CAPTURES_CURRENT) : NULL };
	const struct core_process *process = process_of(threads_at(slot));

	if (job.capture && process)
		capture_frames(&job, CAPTURES_CURRENT, current_task(), process);
	return 0;
}

static __noinline int capture_other(struct capture *capture, struct task_struct *task,
				    const struct core_process *process)
{
	capture_frames(&(struct capturing){ capture, task }, CAPTURES_OTHER, task, process);
	return 0;
}
