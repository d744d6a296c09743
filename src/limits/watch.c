// SPDX-License-Identifier: MIT
#include "limits/watch.h"

#include "util/duration.h"
#include "util/file.h"

#define MEMBERS_PER_LOOK 32
#define FIRST_PAUSE_NS (50 * NS_PER_MS) /* each further pause is twice the last */
#define EARLY_LOOKS 5

static int look_at(struct limit_watch *watch, int pid)
{
	char memberships[MEMBERSHIPS_SIZE];

	if (!pid || file_read(watch->affinities.proc, memberships, sizeof(memberships), "%d/cgroup",
			      pid) <= 0)
		return 0;
	if (cgroup_limits_add(&watch->cgroups, memberships))
		return -ENOMEM;
	return affinities_add(&watch->affinities, pid, memberships);
}

static bool is_current_member(const struct process *process)
{
	return process->life == LIFE_LISTED && process->window.until == WINDOW_OPEN &&
	       process->wait_status == STATUS_RUNNING;
}

/* Of a large target, each look takes another share. */
static int look(struct limit_watch *watch, const struct ledger *ledger)
{
	const struct process *process;
	u64 members = 0, turn = watch->looks++, shares;

	vec_for_each(process, &ledger->processes.members)
		members += is_current_member(process);
	shares = members / MEMBERS_PER_LOOK + 1;
	vec_for_each(process, &ledger->processes.members)
		if (is_current_member(process) && turn++ % shares == 0 &&
		    look_at(watch, (int)process->who.pid))
			return -ENOMEM;
	for (size_t i = 0; i < RECENT_PIDS; i++) {
		if (look_at(watch, watch->recent[i]))
			return -ENOMEM;
		/* By then the ledger lists it, and its PID could pass to another process. */
		if (watch->looks > EARLY_LOOKS)
			watch->recent[i] = 0;
	}
	return cgroup_limits_read(&watch->cgroups);
}

int limits_start(struct limit_watch *watch, int proc, const struct ledger *ledger)
{
	static const char *const names[CONTROLLERS] = { "cpu", "memory", "blkio" };

	for (enum controller controller = 0; controller < CONTROLLERS; controller++)
		if (hierarchy_find(&watch->cgroups.hierarchies[controller], names[controller],
				   proc))
			return -ENOMEM;
	if (hierarchy_find(&watch->affinities.cpusets, "cpuset", proc))
		return -ENOMEM;
	watch->affinities.proc = proc;
	affinities_start(&watch->affinities);
	return limits_poll(watch, ledger, 0);
}

int limits_poll(struct limit_watch *watch, const struct ledger *ledger, u64 now)
{
	if (now < watch->due)
		return 0;
	watch->due = now + (FIRST_PAUSE_NS << min_u64(watch->looks, EARLY_LOOKS));
	return look(watch, ledger);
}

u64 limits_wake_time(const struct limit_watch *watch)
{
	return watch->looks <= EARLY_LOOKS ? watch->due : UINT64_MAX;
}

int limits_finish(struct limit_watch *watch, struct ledger *ledger, u64 run_ns)
{
	struct symptoms symptoms = symptoms_of(ledger, run_ns);

	if (look(watch, ledger) || cgroup_limits_list(&watch->cgroups, &symptoms, &ledger->limits))
		return -ENOMEM;
	return affinities_list(&watch->affinities, &symptoms, ledger);
}

void limits_clear(struct limit_watch *watch)
{
	cgroup_limits_clear(&watch->cgroups);
	affinities_clear(&watch->affinities);
}
