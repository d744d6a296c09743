// SPDX-License-Identifier: MIT
#include "runtimes/java.h"

#include "runtimes/java_code.h"
#include "util/text.h"

/* Below the frame pointer of an interpreted frame, on x86-64. */
#define CALLER_SP_BELOW 8
#define METHOD_BELOW 24

#define STACK_ALIGNMENT 16
#define PUSH_FP 0x55
#define POP_FP 0x5d
#define CALL_DIRECT 0xe8
#define CALL_INDIRECT 0xff
#define UNKNOWN_FRAME "[java]"

static bool java_open(struct runtime *runtime)
{
	struct java *java = runtime->state;
	bool has_layout = java_read_structs(runtime);

	/* The JVM fills its tables and makes its code cache before it generates this stub. */
	java->call_stub_return = java_get(runtime, 0, J_CALL_STUB_RETURN);
	java->version = (u8)java_get(runtime, 0, J_VERSION);
	if (java->version)
		snprintf(runtime->layout.label.version, RUNTIME_VERSION_SIZE, "%u", java->version);
	runtime->layout.label.known = has_layout && !HAS_LINK_REGISTER;
	if (has_layout)
		java_read_heaps(runtime);
	return java->call_stub_return && runtime->store->memory.fetches_left;
}

static enum frame_rank rank_of(const char *name)
{
	static const char *const standard[] = { "java.",    "javax.",  "jdk.",	 "sun.",
						"com.sun.", "kotlin.", "scala.", NULL };

	if (text_starts_any(name, standard))
		return RANK_PLUMBING;
	return strstr(name, "$$Lambda") ? RANK_LIBRARY : RANK_OWN;
}

/* Returns whether there is a method at that address. */
static bool add_method(const struct runtime *runtime, struct frames *frames, u64 method)
{
	const char *name = java_method_name(runtime, method);

	frames_add_managed(frames, name ? name : UNKNOWN_FRAME, 0,
			   name ? rank_of(name) : RANK_PLUMBING);
	return name;
}

static bool follows_call(const struct runtime *runtime, u64 pc)
{
	const struct java_site *site = java_site_at(runtime, pc);

	return site && (site->kind == BLOB_INTERPRETER || site->before[0] == CALL_DIRECT ||
			site->before[3] == CALL_INDIRECT);
}

/* Goes to the caller if a frame of @size bytes ends with what can be its return address. */
static bool try_frame(const struct runtime *runtime, struct runtime_walk *walk, u64 size,
		      bool has_saved_fp)
{
	u64 *registers = walk->registers.of, end = registers[REGISTER_SP] + size, back;

	if (!size || !stack_copy_read(walk->copy, end - sizeof(u64), &back) ||
	    !follows_call(runtime, back))
		return false;
	if (has_saved_fp)
		stack_copy_read(walk->copy, end - FRAME_RECORD_SIZE, &registers[REGISTER_FP]);
	registers[REGISTER_PC] = back;
	registers[REGISTER_SP] = end;
	return true;
}

/*
 * A compiled frame has a fixed size. Only a thread that was interrupted can be in its prologue or
 * its epilogue, with nothing or just the frame pointer above the return address. A call leaves the
 * stack one word off its alignment.
 */
static bool leave_compiled(const struct runtime *runtime, struct runtime_walk *walk,
			   const struct java_site *site)
{
	/* The site does not outlast a look at its own address, as in a recursion. */
	bool has_frame = site->has_frame, is_stub = site->kind == BLOB_STUB;
	u64 size = site->frame_size;
	bool is_bare = walk->registers.of[REGISTER_SP] % STACK_ALIGNMENT;
	bool has_only_fp = has_frame ? site->opcode == POP_FP : site->before[4] == PUSH_FP;

	if (walk->interrupted &&
	    ((is_bare && try_frame(runtime, walk, sizeof(u64), false)) ||
	     (has_only_fp && try_frame(runtime, walk, FRAME_RECORD_SIZE, true))))
		return true;
	/* Some intrinsics, such as that of String.compareTo(), push a register for a while. */
	if (walk->interrupted && is_bare && size)
		size += sizeof(u64);
	if (try_frame(runtime, walk, size, has_frame || !walk->interrupted))
		return true;
	return is_stub && registers_follow_record(&walk->registers, walk->copy,
						  walk->registers.of[REGISTER_FP]);
}

/* The interpreter extends its caller's frame, and keeps that frame's own stack pointer. */
static bool leave_interpreted(const struct runtime *runtime, struct runtime_walk *walk)
{
	u64 frame = walk->registers.of[REGISTER_FP], method = 0, caller_sp = 0;

	stack_copy_read(walk->copy, frame - METHOD_BELOW, &method);
	stack_copy_read(walk->copy, frame - CALLER_SP_BELOW, &caller_sp);
	if (!add_method(runtime, walk->frames, method) || caller_sp <= frame ||
	    !registers_follow_record(&walk->registers, walk->copy, frame))
		return false;
	walk->registers.of[REGISTER_SP] = caller_sp;
	return true;
}

static enum unwound java_unwind(struct runtime *runtime, struct runtime_walk *walk)
{
	const u64 *registers = walk->registers.of;
	const struct java_site *site = java_site_at(runtime, registers[REGISTER_PC]);
	bool left;

	if (!site)
		return UNWOUND_NOTHING;
	for (u32 i = 0; i < site->method_count; i++)
		add_method(runtime, walk->frames, site->methods[i]);
	if (registers[REGISTER_PC] == ((const struct java *)runtime->state)->call_stub_return)
		left = registers_follow_record(&walk->registers, walk->copy,
					       registers[REGISTER_FP]);
	else if (site->kind == BLOB_INTERPRETER)
		left = leave_interpreted(runtime, walk);
	else
		left = leave_compiled(runtime, walk, site);
	return left ? UNWOUND_TO_CALLER : UNWOUND_TO_END;
}

/* An idle pool parks in a Condition's await(), and so is in no method of a lock's own. */
static bool takes_lock(const char *name)
{
	const char *method = strrchr(name, '.');

	return text_starts(name, "java.util.concurrent.locks.") &&
	       text_lists(".lock .lockInterruptibly .tryLock .readLock .writeLock", method,
			  strlen(method));
}

static void java_revise(struct runtime *runtime, struct runtime_walk *walk)
{
	static const char *const entering[] = { "ObjectMonitor::enter", "ObjectMonitor::EnterI",
						NULL };
	struct frames *frames = walk->frames;

	if (walk->was_running)
		return;
	for (u32 i = 0; i < frames->count; i++)
		if (takes_lock(frames->of[i].name))
			frames->marks.lock = RUNTIME_LOCK_CONCURRENT;
	if (frames_have(frames, entering))
		frames->marks.lock = RUNTIME_LOCK_MONITOR;
}

static void java_release(struct runtime *runtime)
{
	map_clear(&((struct java *)runtime->state)->threads, free);
}

const struct runtime_ops java_ops = {
	.symbols = (const char *const[]){ [JAVA_FIELDS] = "gHotSpotVMStructs",
					  [JAVA_FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
					  [JAVA_TYPES] = "gHotSpotVMTypes",
					  [JAVA_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
					  NULL },
	.state_size = sizeof(struct java),
	.open = java_open,
	.unwind = java_unwind,
	.revise = java_revise,
	.release = java_release,
};
