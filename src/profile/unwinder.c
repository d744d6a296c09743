// SPDX-License-Identifier: MIT
#include "profile/unwinder.h"

#include "util/duration.h"
#include "util/text.h"

#define PERF_MAP_REFRESH_NS (10 * NS_PER_MS)
#define PERF_MAP_RETRY_NS (100 * NS_PER_MS) /* if there was no file */
#define STUB_SIZE 512 /* code with no symbol that was called from this close has no frame yet */
#define BLOCKS_PER_STACK 1024 /* of a runtime's memory */

/* One pass from a thread's innermost function to its first. */
struct walk {
	struct unwinder *unwinder;
	const struct raw_stack *raw;
	struct space *space;
	struct runtime *runtime; /* NULL unless procstat can read it */
	struct runtime_walk at;
	bool sp_is_guessed; /* the last frame had no rule, so its size is not known */
};

int unwinder_init(struct unwinder *unwinder, struct stack_table *table, struct reader *reader)
{
	*unwinder = (struct unwinder){
		.table = table,
		.reader = reader,
		.spaces = { reader },
		.scratch = malloc(sizeof(struct stack) + MAX_FRAMES * sizeof(char *)),
		.frames = malloc(sizeof(struct frames)),
	};
	return unwinder->scratch && unwinder->frames ?
		       kallsyms_read(&unwinder->kallsyms, reader->proc) :
		       -ENOMEM;
}

void unwinder_forget_names(struct unwinder *unwinder)
{
	map_clear(&unwinder->sites, free);
	map_clear(&unwinder->kernel_names, NULL);
}

void unwinder_release(struct unwinder *unwinder)
{
	spaces_clear(&unwinder->spaces);
	images_clear(&unwinder->images);
	unwinder_forget_names(unwinder);
	kallsyms_clear(&unwinder->kallsyms);
	free(unwinder->scratch);
	free(unwinder->frames);
}

static const char *kernel_name(struct unwinder *unwinder, u64 address)
{
	const char *name = map_get(&unwinder->kernel_names, address, 0);

	if (name)
		return name;
	name = kallsyms_find(&unwinder->kallsyms, address);
	name = stack_table_name(unwinder->table, name ? name : "[kernel]");
	if (unwinder->kernel_names.count >= MAX_SITES)
		map_clear(&unwinder->kernel_names, NULL);
	return name && !map_put(&unwinder->kernel_names, address, 0, (void *)name) ? name : NULL;
}

/*
 * A stack that was taken at a switch begins inside procstat's own hook. Which of these frames is
 * the hook's outermost depends on tail calls, and on whether the tracepoint has other users.
 */
static bool is_switch_hook(const char *name)
{
	return !strcmp(name, "bpf_trace_run4") || !strcmp(name, "__bpf_trace_sched_switch") ||
	       !strcmp(name, "__traceiter_sched_switch");
}

/* Appends them to the user frames of @stack. Returns false if a name found no room. */
static bool add_kernel_frames(struct unwinder *unwinder, const struct raw_stack *raw,
			      struct stack *stack)
{
	for (size_t i = min_u64(raw->kernel_frames, MAX_KERNEL_FRAMES); i--;) {
		/* A call can be its function's last instruction, so it returns past the end. */
		const char *name = kernel_name(unwinder, raw->kernel[i] - !!i);

		if (!name)
			return false;
		if (is_switch_hook(name))
			break;
		if (*name == '[' && stack->kernel_frames && name == stack->frames[stack->count - 1])
			continue;
		stack->frames[stack->count++] = name;
		stack->kernel_frames++;
	}
	return true;
}

/* Sets @site to NULL if the region has no ELF file. Returns 0 or -ENOMEM. */
static int find_site(const struct walk *walk, struct region *region, u64 address,
		     const struct site **site)
{
	struct unwinder *unwinder = walk->unwinder;
	const struct image *image;

	*site = NULL;
	if (images_find_or_load(&unwinder->images, &unwinder->spaces, walk->space, region,
				walk->raw->time, &image))
		return -ENOMEM;
	if (image)
		*site = site_find_or_add(&unwinder->sites, unwinder->table, image,
					 address - region->start + region->mapping->offset);
	return image && !*site ? -ENOMEM : 0;
}

static const char *jit_name(const struct walk *walk, u64 address)
{
	struct unwinder *unwinder = walk->unwinder;
	struct space *space = walk->space;

	if (!space->perf_map)
		space->perf_map = perf_map_new(&unwinder->perf_map_bytes);
	if (!space->perf_map)
		return NULL;
	if (walk->raw->time.taken >= space->perf_map_due) {
		bool found = perf_map_refresh(space->perf_map, unwinder->reader,
					      spaces_lineage(&unwinder->spaces, space->pid));

		space->perf_map_due = max_u64(walk->raw->time.taken, walk->raw->time.read) +
				      (found ? PERF_MAP_REFRESH_NS : PERF_MAP_RETRY_NS);
	}
	return perf_map_find(space->perf_map, address);
}

/* The name of code that is in no ELF file that can be read. */
static const char *name_without_file(struct walk *walk, const struct region *region, u64 address)
{
	const char *name = jit_name(walk, address);
	char text[LONGEST_FRAME_NAME];

	if (!name && region->mapping->inode)
		name = text_format(text, sizeof(text), "[%s]",
				   text_basename(region->mapping->path));
	return stack_table_name(walk->unwinder->table, name ? name : JIT_FRAME);
}

static bool unwind_by_frame_pointer(struct walk *walk, const char *name)
{
	u64 *registers = walk->at.registers.of, fp = registers[REGISTER_FP];
	bool unwound;

	if (!name || !text_starts(name, "py::") || fp == registers[REGISTER_SP] ||
	    HAS_LINK_REGISTER)
		return registers_follow_record(&walk->at.registers, &walk->raw->copy, fp);
	/* Python 3.12's x86-64 trampolines have room for the frame pointer, but do not save it. */
	unwound = registers_follow_record(&walk->at.registers, &walk->raw->copy,
					  registers[REGISTER_SP]);
	registers[REGISTER_FP] = fp;
	return unwound;
}

/* Where a function that has no frame would return to, with the stack pointer after that. */
static bool leaf_return(const struct walk *walk, u64 *back, u64 *sp)
{
	const u64 *registers = walk->at.registers.of;
#ifdef __x86_64__
	*sp = registers[REGISTER_SP] + sizeof(*back);
	return stack_copy_read(&walk->raw->copy, registers[REGISTER_SP], back);
#else
	u64 saved = 0;

	*sp = registers[REGISTER_SP];
	*back = registers[REGISTER_RETURN] & ADDRESS_MASK;
	stack_copy_read(&walk->raw->copy, registers[REGISTER_FP] + sizeof(u64), &saved);
	return *back != (saved & ADDRESS_MASK);
#endif
}

/*
 * A function that has no frame, or none yet, leaves the frame pointer at its caller's. It is known
 * by a return address in the usual place, just after a call of that very function. A link register
 * is also right if it points to another mapping, since a later call would have left it in this one.
 * @into is as in struct site. Returns 1 if it went to the caller, and otherwise 0 or -ENOMEM.
 */
static int unwind_leaf(struct walk *walk, const struct region *own, u64 into)
{
	u64 *registers = walk->at.registers.of, sp, back, from_target;
	struct region *region =
		leaf_return(walk, &back, &sp) ? space_find(walk->space, back - 1) : NULL;
	const struct site *call = NULL;

	if (region && find_site(walk, region, back - 1, &call))
		return -ENOMEM;
	if (!call)
		return 0;
	from_target = registers[REGISTER_PC] - (back - 1 + call->called);
	if (!(HAS_LINK_REGISTER && region != own) &&
	    !(call->called && (into ? from_target == into : from_target < STUB_SIZE)))
		return 0;
	registers[REGISTER_PC] = back;
	registers[REGISTER_SP] = sp;
	return 1;
}

static enum frame_origin origin_of(const struct walk *walk, u64 address)
{
	const struct runtime_file *file = walk->runtime ? &walk->runtime->file : NULL;

	/* A Go program is its own runtime's file. */
	if (!file || !runtime_is_language(file->kind) || file->kind == RUNTIME_GO)
		return FRAME_NATIVE;
	return address >= file->code_start && address < file->code_end ? FRAME_OF_ENGINE :
									 FRAME_NATIVE;
}

/* @site may be NULL. Returns the frame's name. */
static const char *add_native(struct walk *walk, const struct region *region,
			      const struct site *site, u64 address)
{
	const char *name = site ? site->name : name_without_file(walk, region, address);

	frames_add(walk->at.frames,
		   (struct frame){ name, name, site && site->is_plumbing ? RANK_PLUMBING : RANK_OWN,
				   site ? origin_of(walk, address) : FRAME_NATIVE });
	walk->at.frames->complete = site && site->rule.outermost;
	walk->unwinder->met_runtime |= site && site->in_runtime_file;
	return name;
}

/* Goes to the caller of a frame that has no unwind rule. Returns as unwind_frame() does. */
static int unwind_without_rule(struct walk *walk, const struct region *region,
			       const struct site *site, const char *name, bool interrupted)
{
	int result = interrupted && site ? unwind_leaf(walk, region, site->into) : 0;

	/* On arm64 the frame record may be anywhere in the frame. */
	walk->sp_is_guessed = HAS_LINK_REGISTER;
	if (!result && walk->runtime && walk->runtime->ops->leave_stack)
		result = walk->runtime->ops->leave_stack(&walk->at);
	return result ? result : unwind_by_frame_pointer(walk, name);
}

/* Adds the current frame and goes to its caller. Returns 1, or 0 at the end, or -ENOMEM. */
static int unwind_frame(struct walk *walk)
{
	u64 address = walk->at.registers.of[REGISTER_PC] - !walk->at.interrupted;
	struct region *region = space_find(walk->space, address);
	bool interrupted = walk->at.interrupted;
	enum unwound unwound = UNWOUND_NOTHING;
	const struct site *site;
	const char *name;

	if (!region)
		return 0;
	if (find_site(walk, region, address, &site))
		return -ENOMEM;
	if (!(site && site->has_rule) && walk->runtime && walk->runtime->ops->unwind)
		unwound = walk->runtime->ops->unwind(walk->runtime, &walk->at);
	walk->at.interrupted = false;
	if (unwound)
		return unwound == UNWOUND_TO_CALLER;
	name = add_native(walk, region, site, address);
	if (walk->at.frames->complete)
		return 0;
	walk->at.interrupted = site && site->rule.signal;
	if (!(site && site->has_rule))
		return unwind_without_rule(walk, region, site, name, interrupted);
	if (walk->sp_is_guessed)
		cfi_find_sp(&site->rule, &walk->at.registers);
	walk->sp_is_guessed = false;
	return cfi_apply(&site->rule, &walk->raw->copy, &walk->at.registers);
}

static int walk_user(struct walk *walk)
{
	const u64 *registers = walk->at.registers.of;
	struct runtime *runtime = walk->runtime;
	int result = 1;

	walk->space = spaces_find_or_add(&walk->unwinder->spaces, walk->raw->pid);
	if (!walk->space)
		return -ENOMEM;
	if (runtime)
		runtime_store_begin(runtime->store, BLOCKS_PER_STACK);
	/* A runtime's stubs take a turn and add no frame. */
	for (int turns = 0;
	     result > 0 && turns < 2 * MAX_USER_FRAMES && walk->at.frames->count < MAX_USER_FRAMES;
	     turns++) {
		u64 sp = registers[REGISTER_SP], pc = registers[REGISTER_PC];

		result = unwind_frame(walk);
		if (result > 0 && sp == registers[REGISTER_SP] && pc == registers[REGISTER_PC])
			break;
	}
	if (result >= 0 && runtime && runtime->ops->revise)
		runtime->ops->revise(runtime, &walk->at);
	return result < 0 ? result : 0;
}

struct stack *unwinder_stack(struct unwinder *unwinder)
{
	const struct frames *frames = unwinder->frames;
	struct stack *stack = unwinder->scratch;

	*stack = (struct stack){ .marks = frames->marks,
				 .count = frames->count,
				 .complete = frames->complete,
				 .caller = frames_caller(frames) };
	for (u32 i = 0; i < frames->count; i++)
		stack->frames[i] = frames->of[frames->count - 1 - i].name;
	return stack;
}

int unwinder_take(struct unwinder *unwinder, const struct raw_stack *raw, u32 *number)
{
	struct walk walk = {
		.unwinder = unwinder,
		.raw = raw,
		.runtime = raw->runtime && raw->runtime->layout.label.known ? raw->runtime : NULL,
		.at = { .frames = unwinder->frames,
			.registers = raw->registers,
			.copy = &raw->copy,
			.interrupted = true,
			.was_running = raw->was_running,
			.captured = raw->captured,
			.captured_count = raw->captured_count,
			.captured_all = raw->captured_all },
	};
	struct frames *frames = unwinder->frames;
	struct stack *stack;

	frames_begin(frames, unwinder->table);
	frames->complete = raw->kernel_only;
	frames->marks.in_request = raw->in_request;
	unwinder->met_runtime = false;
	/* No copy means that the memory map may be locked, and then /proc would stall the reader.
	 */
	if (raw->pid && raw->copy.size && walk_user(&walk))
		return -ENOMEM;
	stack = unwinder_stack(unwinder);
	*number = add_kernel_frames(unwinder, raw, stack) && !frames->out_of_room ?
			  stack_table_add(unwinder->table, stack) :
			  NO_STACK;
	return 0;
}

int unwinder_name_calls(struct unwinder *unwinder, struct runtime *runtime, struct sample_time time,
			const u64 *calls, u32 count)
{
	struct walk walk = { .unwinder = unwinder,
			     .raw = &(struct raw_stack){ time, runtime->pid },
			     .space = spaces_find_or_add(&unwinder->spaces, runtime->pid),
			     .at.frames = unwinder->frames };

	frames_begin(unwinder->frames, unwinder->table);
	for (u32 i = 0; walk.space && i < count; i++) {
		struct region *region = space_find(walk.space, calls[i] - 1);
		const struct site *site;

		if (!region)
			break;
		if (find_site(&walk, region, calls[i] - 1, &site))
			return -ENOMEM;
		add_native(&walk, region, site, calls[i] - 1);
	}
	return walk.space ? 0 : -ENOMEM;
}
