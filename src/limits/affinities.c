// SPDX-License-Identifier: MIT
#include "limits/affinities.h"

#include <fcntl.h>
#include <unistd.h>

#include "util/duration.h"
#include "util/file.h"
#include "util/text.h"

#define MAX_CONFINEMENTS 256
#define MAX_THREADS 64 /* of one process, at one look */
#define LIST_SIZE (4 * CPU_SETSIZE)

struct confinement {
	cpu_set_t cpus;
	char *cgroup;  /* whose cpuset it is, or NULL for an affinity */
	u64 waited_ns; /* its threads' part of that in struct affinities */
};

static void read_cpu_times(int proc, struct cpu_times *times)
{
	u64 tick_ns = NS_PER_S / (u64)sysconf(_SC_CLK_TCK), columns[5];
	FILE *stat = file_open(proc, "stat");
	char line[512], *at;

	*times = (struct cpu_times){ 0 };
	/* After a line of sums come "cpuN USER NICE SYSTEM IDLE IOWAIT ...". */
	while (stat && fgets(line, sizeof(line), stat) && text_starts(line, "cpu")) {
		u64 cpu = strtoull(line + strlen("cpu"), &at, 10);

		if (text_starts(line, "cpu ") || cpu >= CPU_SETSIZE)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
			columns[i] = strtoull(at, &at, 10);
		CPU_SET(cpu, &times->online);
		times->idle_ns[cpu] = (columns[3] + columns[4]) * tick_ns;
	}
	if (stat)
		fclose(stat);
}

void affinities_start(struct affinities *affinities)
{
	read_cpu_times(affinities->proc, &affinities->at_start);
}

/* Writes @cpus as the kernel does: "0-3,8". Returns @out. */
static char *list_cpus(char out[LIST_SIZE], const cpu_set_t *cpus)
{
	char *end = out;

	*out = '\0';
	for (int first = 0, last; first < CPU_SETSIZE; first = last + 1) {
		last = first;
		if (!CPU_ISSET(first, cpus))
			continue;
		while (last + 1 < CPU_SETSIZE && CPU_ISSET(last + 1, cpus))
			last++;
		end += sprintf(end, "%s%d", end == out ? "" : ",", first);
		if (last > first)
			end += sprintf(end, "-%d", last);
	}
	return out;
}

/* The cpuset that confines a thread is the highest one that has just its CPUs. */
static int find_cpuset(const struct hierarchy *cpusets, const char *memberships,
		       struct confinement *confinement)
{
	char directory[PATH_MAX], own[LIST_SIZE], allowed[LIST_SIZE];

	list_cpus(own, &confinement->cpus);
	for (bool more = hierarchy_directory(cpusets, memberships, directory); more;
	     more = hierarchy_ascend(cpusets, directory)) {
		if (file_read(AT_FDCWD, allowed, sizeof(allowed), "%s/cpuset.%s", directory,
			      cpusets->on_v1 ? "effective_cpus" : "cpus.effective") <= 0)
			continue;
		*strchrnul(allowed, '\n') = '\0';
		if (strcmp(allowed, own) != 0)
			break;
		free(confinement->cgroup);
		confinement->cgroup = hierarchy_name(cpusets, directory);
		if (!confinement->cgroup)
			return -ENOMEM;
	}
	return 0;
}

/* Never 0, so that a thread that has not waited yet still counts. */
static u64 waited_ns(int proc, int pid, int tid)
{
	char text[96] = "";

	file_read(proc, text, sizeof(text), "%d/task/%d/schedstat", pid, tid);
	return 1 + strtoull(strchrnul(text, ' '), NULL, 10);
}

static int add_confined(struct affinities *affinities, const cpu_set_t *cpus, u64 ns,
			const char *memberships)
{
	struct confinement *confinement;

	vec_for_each(confinement, &affinities->confinements) {
		if (CPU_EQUAL(&confinement->cpus, cpus)) {
			confinement->waited_ns += ns;
			return 0;
		}
	}
	if (affinities->confinements.count == MAX_CONFINEMENTS)
		return 0;
	confinement = vec_push_new(&affinities->confinements, sizeof(*confinement));
	if (!confinement)
		return -ENOMEM;
	*confinement = (struct confinement){ *cpus, .waited_ns = ns };
	return find_cpuset(&affinities->cpusets, memberships, confinement);
}

int affinities_add(struct affinities *affinities, int pid, const char *memberships)
{
	DIR *threads = dir_open(affinities->proc, "%d/task", pid);
	int result = 0, tid;

	for (int i = 0; threads && !result && i < MAX_THREADS && (tid = dir_next_number(threads));
	     i++) {
		cpu_set_t cpus;
		bool confined;
		u64 ns;

		if (sched_getaffinity(tid, sizeof(cpus), &cpus))
			continue;
		confined = CPU_COUNT(&cpus) < CPU_COUNT(&affinities->at_start.online);
		if (!confined && !affinities->confinements.count)
			continue;
		ns = waited_ns(affinities->proc, pid, tid);
		affinities->waited_ns += ns;
		result = confined ? add_confined(affinities, &cpus, ns, memberships) : 0;
	}
	if (threads)
		closedir(threads);
	return result;
}

static u64 most_idle_outside(const cpu_set_t *cpus, const struct cpu_times *before,
			     const struct cpu_times *after)
{
	u64 ns = 0;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (!CPU_ISSET(cpu, cpus) && CPU_ISSET(cpu, &before->online))
			ns = max_u64(ns, sat_sub(after->idle_ns[cpu], before->idle_ns[cpu]));
	return ns;
}

static struct cpu_counters time_on(const cpu_set_t *cpus, const struct ledger *ledger)
{
	const struct aggregate_entry *entry;
	struct cpu_counters sum = { 0 };

	vec_for_each(entry, &ledger->aggregates[VIEW_CPU].entries) {
		if (entry->key.dimension >= CPU_SETSIZE || !CPU_ISSET(entry->key.dimension, cpus))
			continue;
		sum.wait_ns += entry_cpu(entry, true)->wait_ns;
		sum.preemptions += entry_cpu(entry, true)->preemptions;
	}
	return sum;
}

int affinities_list(const struct affinities *affinities, const struct symptoms *symptoms,
		    struct ledger *ledger)
{
	const struct confinement *confinement;
	struct cpu_times now;
	char list[LIST_SIZE];

	read_cpu_times(affinities->proc, &now);
	vec_for_each(confinement, &affinities->confinements) {
		const cpu_set_t *cpus = &confinement->cpus;
		struct cpu_counters there = time_on(cpus, ledger);
		/* Threads that are free to move can have waited on the same CPUs. */
		u64 held_ns =
			min_u64(there.wait_ns, mul_div(symptoms->wait_ns, confinement->waited_ns,
						       affinities->waited_ns));
		u64 idle_ns = most_idle_outside(cpus, &affinities->at_start, &now);
		struct limit *limit;

		if (!symptom_is_long(symptoms, held_ns) || idle_ns < symptoms->run_ns / 2)
			continue;
		limit = vec_push_new(&ledger->limits, sizeof(*limit));
		if (!limit)
			return -ENOMEM;
		*limit = (struct limit){
			.resource = "cpus",
			.cgroup = confinement->cgroup ? strdup(confinement->cgroup) : NULL,
			.setting = confinement->cgroup ? "cpuset.cpus" : "affinity",
			.amount = (u64)CPU_COUNT(cpus),
			.unit = "cpus",
			.hits = ledger->traced ? there.preemptions : NOT_COUNTED,
			.held_ns = held_ns,
			.idle_ns = min_u64(idle_ns, symptoms->run_ns),
			.reclaimed = NOT_COUNTED,
			.refaults = NOT_COUNTED,
		};
		text_format(limit->value, sizeof(limit->value), "%s", list_cpus(list, cpus));
		if (confinement->cgroup && !limit->cgroup)
			return -ENOMEM;
	}
	return 0;
}

static void confinement_free(void *confinement)
{
	free(((struct confinement *)confinement)->cgroup);
	free(confinement);
}

void affinities_clear(struct affinities *affinities)
{
	hierarchy_clear(&affinities->cpusets);
	vec_clear(&affinities->confinements, confinement_free);
}
