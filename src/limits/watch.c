// SPDX-License-Identifier: MIT
#include "limits/watch.h"

#include "util/duration.h"
#include "util/error.h"
#include "util/file.h"

#define MEMBERS_PER_LOOK 32
#define FIRST_PAUSE_NS (50 * NS_PER_MS) /* each further pause is twice the last */
#define EARLY_LOOKS 5
#define REST_FACTOR 1000 /* looks at many groups take at most one part in this of a CPU */

static bool read_memberships(const struct limit_watch *watch, int pid, char out[MEMBERSHIPS_SIZE])
{
	return pid &&
	       file_read(watch->affinities.proc, out, MEMBERSHIPS_SIZE, "%d/cgroup", pid) > 0;
}

static int look_at(struct limit_watch *watch, int pid)
{
	char memberships[MEMBERSHIPS_SIZE];

	if (!read_memberships(watch, pid, memberships))
		return 0;
	if (cgroup_limits_add(&watch->cgroups, memberships, NULL))
		return -ENOMEM;
	return affinities_add(&watch->affinities, pid, memberships);
}

/* One process stands for its group. Affinities are left out, because a group has no one set. */
static int look_at_groups(struct limit_watch *watch, const struct ledger *ledger)
{
	char memberships[MEMBERSHIPS_SIZE];
	const struct process *process;

	vec_for_each(process, &ledger->processes.members) {
		struct group *group = process->group;

		if (!group || group->limits_watched || !process_is_current(process) ||
		    !read_memberships(watch, (int)process->who.pid, memberships))
			continue;
		group->limits_watched = true;
		if (cgroup_limits_add(&watch->cgroups, memberships, group->name))
			return -ENOMEM;
	}
	return cgroup_limits_read(&watch->cgroups);
}

/* A cgroup that was left out, or that is made again, is then added by the next look. */
static int make_room(struct limit_watch *watch, const struct ledger *ledger)
{
	int forgotten = cgroup_limits_make_room(&watch->cgroups);
	const struct process *process;

	if (!forgotten && !watch->told_of_overflow)
		notice("the target has too many cgroups, so the limits of some will not be named");
	watch->told_of_overflow |= !forgotten;
	vec_for_each(process, &ledger->processes.members)
		if (forgotten > 0 && process->group)
			process->group->limits_watched = false;
	return forgotten < 0 ? forgotten : 0;
}

/* Of a large target, each look takes another share. */
static int look(struct limit_watch *watch, const struct ledger *ledger)
{
	const struct process *process;
	u64 members = 0, turn = watch->looks++, shares;

	if (watch->cgroups.is_full && make_room(watch, ledger))
		return -ENOMEM;
	if (ledger->has_groups)
		return look_at_groups(watch, ledger);
	vec_for_each(process, &ledger->processes.members)
		members += process_is_current(process);
	shares = members / MEMBERS_PER_LOOK + 1;
	vec_for_each(process, &ledger->processes.members)
		if (process_is_current(process) && turn++ % shares == 0 &&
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
	u64 cpu_ns;
	int result;

	if (now < watch->due)
		return 0;
	watch->due = now + (FIRST_PAUSE_NS << min_u64(watch->looks, EARLY_LOOKS));
	cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	result = look(watch, ledger);
	if (ledger->has_groups)
		watch->due += (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * REST_FACTOR;
	return result;
}

u64 limits_wake_time(const struct limit_watch *watch)
{
	return watch->looks <= EARLY_LOOKS ? watch->due : UINT64_MAX;
}

int limits_finish(struct limit_watch *watch, struct ledger *ledger, u64 run_ns)
{
	struct symptoms symptoms = symptoms_of(ledger, run_ns);

	if (look(watch, ledger) ||
	    cgroup_limits_list(&watch->cgroups, &symptoms, ledger, &ledger->limits))
		return -ENOMEM;
	return affinities_list(&watch->affinities, &symptoms, ledger);
}

void limits_clear(struct limit_watch *watch)
{
	cgroup_limits_clear(&watch->cgroups);
	affinities_clear(&watch->affinities);
}
