// SPDX-License-Identifier: MIT
#include "bpf/host/deliver.h"

#include <string.h>

#include "bpf/host/sleep_stacks.h"
#include "target/target.h"

static void decode_exec(const struct collector *collector, const struct core_event *raw,
			struct event *event, char *args)
{
	const char *text = (const char *)(raw + 1);

	event->kind = EVENT_EXEC;
	event->path = raw->path_size ? text : NULL;
	event->mention = raw->mention;
	event->rowless = raw->anonymous;
	event->name = raw->name ? collector->config->target->rule.names[raw->name - 1] : NULL;
	if (!collector->config->args ||
	    (collector->config->downstream && !raw->args_size && !raw->truncated))
		return;
	/* Arguments that were truncated have no terminator. */
	memcpy(args, text + raw->path_size, raw->args_size);
	args[raw->args_size] = '\0';
	event->args = args;
	event->args_size = raw->args_size;
	event->truncated = raw->truncated;
}

int deliver_lifecycle(const struct collector *collector, const struct core_event *raw)
{
	struct process_table *table = &collector->results->ledger->processes;
	char args[EXEC_PATH_SIZE + EXEC_ARGS_SIZE + 1];
	union comm comm = raw->comm;
	struct event event = {
		.time = raw->time - collector->started,
		.process = process_find_or_add(table, raw->who),
		.comm = comm.text,
		.call = raw->call,
		.error = raw->kind == CORE_EXIT ? 0 : raw->value,
		.wait_status = raw->value,
		.thread = raw->kind == CORE_SPAWN && raw->thread,
		.child_pid = raw->child.pid,
		.child = raw->child_member ? process_find_or_add(table, raw->child) : NULL,
	};

	if (!event.process || (raw->child_member && !event.child))
		return -ENOMEM;
	comm.text[COMM_SIZE - 1] = '\0';
	if (!raw->mention)
		process_announce(event.process);
	if (raw->kind == CORE_EXEC)
		decode_exec(collector, raw, &event, args);
	else
		event.kind = raw->kind == CORE_EXIT ? EVENT_EXIT : EVENT_SPAWN;
	results_deliver(collector->results, &event);
	return 0;
}

int deliver_stall(const struct collector *collector, const struct core_stall_event *raw)
{
	struct ledger *ledger = collector->results->ledger;
	struct stall_sighting sighting = raw->sighting;
	union comm comm;
	struct event event = { .kind = EVENT_STALL,
			       .time = raw->event.time - collector->started,
			       .process = process_find_or_add(&ledger->processes, raw->event.who),
			       .comm = comm.text,
			       .sighting = &sighting };

	if (!event.process)
		return -ENOMEM;
	comm_copy(&comm, raw->event.comm);
	comm_copy(&sighting.thread_comm, raw->sighting.thread_comm);
	sleep_stacks_describe(collector->core, ledger, sighting.stretch.kind >> KIND_BITS, &event);
	sighting.stretch.kind = kind_in(sighting.stretch.kind);
	results_deliver(collector->results, &event);
	return 0;
}

void deliver_cgroup(const struct collector *collector, const struct core_cgroup_event *made)
{
	struct placement placement = { .cgroup_id = made->id };

	results_deliver(collector->results, &(struct event){ EVENT_CGROUP, .path = made->path,
							     .placement = &placement });
}
