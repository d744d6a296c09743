/* SPDX-License-Identifier: MIT */
/* The core BPF object, loaded and attached, with its tables mapped into this process. */
#pragma once

#include "bpf/abi/events.h"
#include "bpf/abi/sockets.h"
#include "bpf/abi/state.h"
#include "bpf/views/group_abi.h"
#include "bpf/views/profile_abi.h"
#include "bpf/views/view.h"
#include "source/source.h"

#ifdef __clang_analyzer__
/* The analyzer assumes that no library function frees its argument. This one does. */
struct bpf_object_skeleton;
__attribute__((ownership_takes(malloc, 1))) void
bpf_object__destroy_skeleton(struct bpf_object_skeleton *s);
#endif

#include "core.skel.h"

/* Returns @wanted rounded up to a power of two, and clamped between @least and @most. */
static inline u32 slots_for(u64 wanted, u32 least, u32 most)
{
	while (least < most && least < wanted)
		least *= 2;
	return least;
}

struct listed_program {
	const struct view_program *spec;
	struct bpf_program *program;
	u64 tracepoint; /* the tracepoint's id, if the hook is attached through a perf event */
};

/* The hooks that loaded but would not attach. The object is loaded again without them. */
struct core_refusals {
	u32 hrtimers;	  /* how many hrtimer sources to skip, from the best on */
	bool trampolines; /* fentry and fexit, for the plan's kernel functions */
	bool perf_hooks;
	bool sockets;
};

struct core {
	struct core_bpf *object;
	const struct bpf_view *views[VIEWS]; /* those that are on, and have a part in the loader */
	const char *hrtimer;		     /* the chosen hrtimer source, or NULL */
	struct vec links;		     /* those that the skeleton does not keep */
	struct coverage *coverage;	     /* its user probes, or NULL */
	const struct probe *trampolines[2][FENTRY_PAIRS]; /* the probes that have fentry or fexit */
	struct listed_program programs[(VIEWS + 1) * VIEW_PROGRAMS]; /* up to one with no spec */
	const char *why_no_requests; /* if the run asks for them, and sockets cannot be hooked */
	struct core_refusals refused;
	bool retry;	 /* `refused` has grown since the object was loaded */
	bool has_quotas; /* the kernel has the fields that these two figures come from */
	bool has_steal;
	bool clock_has_steal;
	bool clock_lacks_irqs;
	u32 cpu_count; /* possible CPUs */
	struct core_region regions[TABLES];
	struct core_state *state;
	u64 *keys;
	struct core_process *processes;
	const struct core_placement *placements; /* by process slot; NULL without NEEDS_GROUPS */
	const struct core_thread *threads;	 /* mapped only if the loader reads them */
	struct core_cpu *cpus;
	void *counters[TABLES]; /* the slots of the hot tables that have counters */
	u64 *next_owned;
	const struct core_path *paths;
	struct core_sleep_stack *sleep_stacks;
	const struct sum_batch *sum_batch;
	struct runtime_set *runtimes; /* the runtime view owns it */
	struct vec mappings;	      /* of struct iovec: the tables above */
};

#define READ_ACQUIRE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

static inline u32 core_process_slots(const struct core *core)
{
	return core->regions[TABLE_PROCESSES].size;
}

static inline u64 core_key(const struct core *core, enum core_table table, u32 slot)
{
	return READ_ACQUIRE(core->keys[core->regions[table].base + slot]);
}

static inline bool core_slot_in_use(const struct core *core, enum core_table table, u32 slot)
{
	u64 key = core_key(core, table, slot);

	return key != KEY_FREE && !key_is_finished(key);
}

/* The slot of a key that was added with no salt, or SLOT_MISSING. */
int core_find(const struct core *core, enum core_table table, u64 key);

/*
 * Copies the process in @slot, and returns its key. Returns KEY_FREE if the slot is empty or half
 * filled, or if it passed to another process during the copy.
 */
u64 core_copy_process(const struct core *core, u32 slot, struct core_process *copy);

static inline struct bpf_program *core_program(const struct core *core, const char *name)
{
	return bpf_object__find_program_by_name(core->object->obj, name);
}

/* Has @program loaded with the object, for the caller to attach. */
static inline void core_load_unattached(struct bpf_program *program)
{
	bpf_program__set_autoload(program, true);
	bpf_program__set_autoattach(program, false);
}

#define for_each_listed(listed, core) for ((listed) = (core)->programs; (listed)->spec; (listed)++)

/* Adds a program to core->programs. */
void core_list_program(struct core *core, const struct view_program *spec);

/* Maps an array into this process until the core is closed. Sets *@failure if it returns NULL. */
void *core_map_array(struct core *core, const struct bpf_map *map, int *failure);

/* Where the skeleton keeps @program's link. */
struct bpf_link **core_link(const struct core *core, const struct bpf_program *program);

/* Attaches @program until the core is closed. Returns 0 or a negative errno. */
int core_attach(const struct core *core, const struct bpf_program *program);

/* Attaches the wake-up hook of bpf/kernel/wakeups.bpf.h if it has become needed. */
int core_follow_sleepers(const struct core *core);

/*
 * Runs a raw_tp program once, with IRQ_BOUNDARY as its argument: on @cpu, or here if that is
 * negative. Returns 0 or a negative errno.
 */
int core_run(const struct bpf_program *program, int cpu);

/*
 * Runs an iterator, and passes each entry of @entry_size bytes that it writes to @take. Returns 0
 * or a negative errno.
 */
int core_list(const struct bpf_link *iterator, size_t entry_size,
	      int (*take)(void *context, const void *entry), void *context);

#define core_iterate(iterator) core_list(iterator, 1, NULL, NULL)

/* What the kernel says of @program: all zeros if it is not loaded. */
struct bpf_prog_info core_program_info(const struct bpf_program *program);

/* How often the kernel has skipped a hook whose work no other hook makes up for. */
u64 core_skipped(const struct core *core);
