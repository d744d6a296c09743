// SPDX-License-Identifier: MIT
#include "profile/unwinder.h"

#include "util/duration.h"
#include "util/text.h"

#define PERF_MAP_REFRESH_NS (10 * NS_PER_MS)
#define PERF_MAP_RETRY_NS (100 * NS_PER_MS) /* if there was no file */
#define STUB_SIZE 512 /* code with no symbol that was called from this close has no frame yet */
#define FRAME_RECORD_SIZE 16 /* the caller's frame pointer, and then the return address */

/* One pass from a thread's innermost function to its first. The stack is filled in that order. */
struct walk {
	struct unwinder *unwinder;
	const struct raw_stack *raw;
	struct space *space;
	struct stack *stack;
	struct registers registers;
	bool interrupted;   /* the PC is an instruction's address, and not a return address */
	bool sp_is_guessed; /* the last frame had no rule, so its size is not known */
	bool out_of_room;
};

int unwinder_init(struct unwinder *unwinder, struct stack_table *table, int proc)
{
	*unwinder = (struct unwinder){
		.table = table,
		.reader = { proc },
		.spaces = { &unwinder->reader },
		.scratch = malloc(sizeof(struct stack) + MAX_FRAMES * sizeof(char *)),
	};
	return unwinder->scratch ? kallsyms_read(&unwinder->kallsyms, proc) : -ENOMEM;
}

void unwinder_forget_names(struct unwinder *unwinder)
{
	map_clear(&unwinder->sites, free);
	map_clear(&unwinder->kernel_names, NULL);
}

void unwinder_release(struct unwinder *unwinder)
{
	reader_stop(&unwinder->reader);
	spaces_clear(&unwinder->spaces);
	images_clear(&unwinder->images);
	unwinder_forget_names(unwinder);
	kallsyms_clear(&unwinder->kallsyms);
	free(unwinder->scratch);
}

static void add_frame(struct walk *walk, const char *name)
{
	walk->stack->frames[walk->stack->count++] = name;
	walk->out_of_room |= !name;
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
	return name &&
	       (!strcmp(name, "bpf_trace_run4") || !strcmp(name, "__bpf_trace_sched_switch") ||
		!strcmp(name, "__traceiter_sched_switch"));
}

static void walk_kernel(struct walk *walk)
{
	struct stack *stack = walk->stack;

	for (size_t i = 0; i < min_u64(walk->raw->kernel_frames, MAX_KERNEL_FRAMES); i++) {
		/* A call can be its function's last instruction, so it returns past the end. */
		const char *name = kernel_name(walk->unwinder, walk->raw->kernel[i] - !!i);

		if (is_switch_hook(name))
			stack->count = 0;
		else if (!name || *name != '[' || !stack->count ||
			 name != stack->frames[stack->count - 1])
			add_frame(walk, name);
	}
	stack->kernel_frames = stack->count;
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
		bool found = perf_map_refresh(space->perf_map, &unwinder->reader,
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
	return stack_table_name(walk->unwinder->table, name ? name : "[jit]");
}

/* Goes to the caller by the frame record at @record. */
static bool unwind_by_record(struct walk *walk, u64 record)
{
	u64 *registers = walk->registers.of;

	if (record + RECORD_BELOW_SP < registers[REGISTER_SP] ||
	    !stack_copy_read(&walk->raw->copy, record, &registers[REGISTER_FP]) ||
	    !stack_copy_read(&walk->raw->copy, record + sizeof(u64), &registers[REGISTER_PC]))
		return false;
	registers[REGISTER_PC] &= ADDRESS_MASK;
	registers[REGISTER_SP] = record + FRAME_RECORD_SIZE;
	return true;
}

static bool unwind_by_frame_pointer(struct walk *walk, const char *name)
{
	u64 *registers = walk->registers.of, fp = registers[REGISTER_FP];
	bool unwound;

	if (!name || !text_starts(name, "py::") || fp == registers[REGISTER_SP] ||
	    HAS_LINK_REGISTER)
		return unwind_by_record(walk, fp);
	/* Python 3.12's x86-64 trampolines have room for the frame pointer, but do not save it. */
	unwound = unwind_by_record(walk, registers[REGISTER_SP]);
	registers[REGISTER_FP] = fp;
	return unwound;
}

/* Where a function that has no frame would return to, with the stack pointer after that. */
static bool leaf_return(const struct walk *walk, u64 *back, u64 *sp)
{
	const u64 *registers = walk->registers.of;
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
	u64 *registers = walk->registers.of, sp, back, from_target;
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

/* Adds the current frame and goes to its caller. Returns 1, or 0 at the end, or -ENOMEM. */
static int unwind_frame(struct walk *walk)
{
	u64 address = walk->registers.of[REGISTER_PC] - !walk->interrupted;
	struct region *region = space_find(walk->space, address);
	bool interrupted = walk->interrupted;
	const struct site *site;
	const char *name;
	int result;

	if (!region)
		return 0;
	if (find_site(walk, region, address, &site))
		return -ENOMEM;
	name = site ? site->name : name_without_file(walk, region, address);
	add_frame(walk, name);
	if (!walk->stack->caller && !(site && site->is_plumbing))
		walk->stack->caller = name;
	walk->stack->complete = site && site->rule.outermost;
	if (walk->stack->complete)
		return 0;
	walk->interrupted = site && site->rule.signal;
	if (site && site->has_rule) {
		if (walk->sp_is_guessed)
			cfi_find_sp(&site->rule, &walk->registers);
		walk->sp_is_guessed = false;
		return cfi_apply(&site->rule, &walk->raw->copy, &walk->registers);
	}
	/* On arm64 the frame record may be anywhere in the frame. */
	walk->sp_is_guessed = HAS_LINK_REGISTER;
	result = interrupted && site ? unwind_leaf(walk, region, site->into) : 0;
	return result ? result : unwind_by_frame_pointer(walk, name);
}

static int walk_user(struct walk *walk)
{
	struct stack *stack = walk->stack;
	int result = 1;

	walk->space = spaces_find_or_add(&walk->unwinder->spaces, walk->raw->pid);
	if (!walk->space)
		return -ENOMEM;
	while (result > 0 && stack->count - stack->kernel_frames < MAX_USER_FRAMES) {
		u64 sp = walk->registers.of[REGISTER_SP], pc = walk->registers.of[REGISTER_PC];

		result = unwind_frame(walk);
		if (result > 0 && sp == walk->registers.of[REGISTER_SP] &&
		    pc == walk->registers.of[REGISTER_PC])
			break;
	}
	/* A stack that breaks off inside the C library does not show who called it. */
	if (!stack->caller && stack->complete && stack->count > stack->kernel_frames)
		stack->caller = stack->frames[stack->kernel_frames];
	return result < 0 ? result : 0;
}

int unwinder_take(struct unwinder *unwinder, const struct raw_stack *raw, u32 *number)
{
	struct stack *stack = unwinder->scratch;
	struct walk walk = { .unwinder = unwinder,
			     .raw = raw,
			     .stack = stack,
			     .registers = raw->registers,
			     .interrupted = true };

	*stack = (struct stack){ .complete = raw->kernel_only };
	walk_kernel(&walk);
	/*
	 * No copy means that the memory map may be locked, and then /proc would stall the reader.
	 */
	if (raw->pid && raw->copy.size && walk_user(&walk))
		return -ENOMEM;
	for (u32 i = 0; i < stack->count / 2; i++) {
		const char *inner = stack->frames[i];

		stack->frames[i] = stack->frames[stack->count - 1 - i];
		stack->frames[stack->count - 1 - i] = inner;
	}
	*number = walk.out_of_room ? NO_STACK : stack_table_add(unwinder->table, stack);
	return 0;
}
