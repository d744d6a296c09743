// SPDX-License-Identifier: MIT
#include "bpf/host/calls.h"

#include <bpf/bpf.h>

#include "bpf/abi/sockets.h"
#include "util/map.h"

struct reading {
	const struct core *core;
	struct span_reporter *reporter;
	u64 time;
	struct map *taken; /* the sockets whose turns a thread has accounted for */
};

/* Returns @value, or NULL if the map was not made or lacks the key. */
static void *look_up(const struct bpf_map *map, const void *key, void *value)
{
	return bpf_map__autocreate(map) && !bpf_map_lookup_elem(bpf_map__fd(map), key, value) ?
		       value :
		       NULL;
}

/* @outermost is the mark of a thread's own first call, or NULL on any other stack. */
static int take_stack(const struct reading *reading, const struct span_owner *thread,
		      struct stack_key key, const struct call_stack *stack,
		      const struct spent *outermost)
{
	const typeof(reading->core->object->maps) *maps = &reading->core->object->maps;
	int result = 0;

	for (key.depth = stack->depth; !result && key.depth; key.depth--) {
		struct frame frame = stack->top;
		struct spent mark;

		if (key.depth < stack->depth && !look_up(maps->frames, &key, &frame))
			break;
		result = spans_take_open_frame(reading->reporter, thread, &frame,
					       key.depth == 1 && outermost ?
						       outermost :
						       look_up(maps->span_marks, &key, &mark),
					       reading->time);
	}
	return result;
}

static u64 subject_of_socket(const struct socket_state *socket)
{
	return endpoint_subject(socket->use, socket->endpoint, 0);
}

/* Takes the request and the call that the thread has to itself. */
static int take_marked_turns(const struct reading *reading, const struct core_thread *thread,
			     const struct span_owner *owner, struct turn_thread *turns)
{
	const struct bpf_map *sockets = reading->core->object->maps.sockets;
	struct socket_state socket;
	int result = 0;

	if (owner->spans->open_sleep_kind & KIND_PEER &&
	    look_up(sockets, &thread->awaited, &socket))
		span_peers_add(turns->peers, socket.endpoint, owner->spans->open_sleep_ns);
	for (int side = SIDE_CLIENT; !result && side >= SIDE_SERVER; side--) {
		const struct turn_mark *mark = &turns->marks[side];

		if (!look_up(sockets, &mark->socket, &socket) || !socket.inode ||
		    !turn_is_marked(mark, mark->socket, &socket.turns))
			continue;
		result = map_put(reading->taken, mark->socket, 0, reading->taken) ?:
				 spans_take_open_turn(reading->reporter, owner,
						      subject_of_socket(&socket), &socket.turns,
						      mark, turns->peers, reading->time);
	}
	return result;
}

/* Takes the other open requests and calls, as of an event loop. They have no thread or budget. */
static int take_other_turns(const struct reading *reading)
{
	const struct core *core = reading->core;
	const struct bpf_map *sockets = core->object->maps.sockets;
	u32 left = core->object->rodata->config.turn_spans ? bpf_map__max_entries(sockets) : 0;
	u64 key, *previous = NULL;
	int result = 0;

	for (; !result && left && !bpf_map_get_next_key(bpf_map__fd(sockets), previous, &key);
	     left--, previous = &key) {
		const struct core_process *process;
		struct socket_state socket;

		if (map_get(reading->taken, key, 0) || !look_up(sockets, &key, &socket) ||
		    !socket.inode || socket.use >= USE_LISTENER ||
		    socket.process - 1 >= core->regions[TABLE_PROCESSES].size ||
		    !key_is_published(core_key(core, TABLE_PROCESSES, socket.process - 1)))
			continue;
		process = &core->processes[socket.process - 1];
		if (!process->exited && process->window.until == WINDOW_OPEN)
			result = spans_take_open_turn(
				reading->reporter,
				&(struct span_owner){ process->who, process->comm },
				subject_of_socket(&socket), &socket.turns, NULL, NULL,
				reading->time);
	}
	return result;
}

static int take_thread(const struct reading *reading, u32 slot)
{
	const struct core *core = reading->core;
	const struct core_thread *thread = &core->threads[slot];
	const struct core_process *process = &core->processes[thread->process];
	const typeof(core->object->maps) *maps = &core->object->maps;
	struct span_thread spans;
	struct culprits culprits[CULPRIT_ROLES] = { 0 };
	struct turn_thread turns;
	bool has_turns = look_up(maps->turn_threads, &slot, &turns);
	const struct span_owner owner = {
		.who = process->who,
		.comm = process->comm,
		.thread_comm = thread->comm,
		.tid = thread->tid,
		.clock_ns = clock_read(&thread->clock, reading->time),
		.spans = look_up(maps->span_threads, &slot, &spans),
		.culprits = culprits,
		.serving_since =
			has_turns && thread->serving &&
					thread->serving == turns.marks[SIDE_SERVER].socket ?
				turns.marks[SIDE_SERVER].taken :
				0,
	};
	struct stack_key key = { core_key(core, TABLE_PROCESSES, thread->process),
				 thread->global_tid };
	struct call_stack stack;
	struct stepped_span stepped;
	struct call_state call;
	int result = 0;

	if (process->exited || process->window.until != WINDOW_OPEN)
		return 0;
	look_up(maps->span_holders, &slot, &culprits[CULPRIT_HOLDER]);
	look_up(maps->span_wakers, &slot, &culprits[CULPRIT_WAKER]);
	if (look_up(maps->thread_stacks, &slot, &stack))
		result = take_stack(reading, &owner, key, &stack, &spans.marks[MARK_CALL].spent);
	if (!result && look_up(maps->stepped_spans, &slot, &stepped))
		result =
			spans_take_open_stepped(reading->reporter, &owner, &stepped, reading->time);
	if (!result && look_up(maps->syscall_threads, &slot, &call))
		result = spans_take_open_syscall(reading->reporter, &owner, &call, reading->time);
	if (!result && has_turns && owner.spans)
		result = take_marked_turns(reading, thread, &owner, &turns);
	return result;
}

static const struct core_process *process_with_key(const struct core *core, u64 key)
{
	int slot = core_find(core, TABLE_PROCESSES, key);

	return slot < 0 || core->processes[slot].exited ? NULL : &core->processes[slot];
}

/* A goroutine's stack, or one in the kernel, names no thread. */
static int take_other_stacks(const struct reading *reading)
{
	const struct bpf_map *stacks = reading->core->object->maps.stacks;
	u32 left = bpf_map__autocreate(stacks) ? bpf_map__max_entries(stacks) : 0;
	struct stack_key key, *previous = NULL;
	int result = 0;

	/* The walk is bounded, because it starts again if a hook evicts its key. */
	for (; !result && left && !bpf_map_get_next_key(bpf_map__fd(stacks), previous, &key);
	     left--, previous = &key) {
		const struct core_process *process = process_with_key(reading->core, key.process);
		struct call_stack stack;

		if (process && look_up(stacks, &key, &stack))
			result = take_stack(reading,
					    &(struct span_owner){ process->who, process->comm },
					    key, &stack, NULL);
	}
	return result;
}

int calls_collect(const struct core *core, struct span_reporter *reporter, u64 time)
{
	struct map taken = { 0 };
	const struct reading reading = { core, reporter, time, &taken };
	int result = 0;

	if (!(reporter->config->needs & NEEDS_OPEN_CALLS))
		return 0;
	for (u32 slot = 0; !result && slot < core->regions[TABLE_THREADS].size; slot++)
		if (key_is_published(core_key(core, TABLE_THREADS, slot)))
			result = take_thread(&reading, slot);
	if (!result)
		result = take_other_turns(&reading);
	map_clear(&taken, NULL);
	return result ? result : take_other_stacks(&reading);
}
