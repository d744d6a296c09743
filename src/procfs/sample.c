// SPDX-License-Identifier: MIT
#include "procfs/sample.h"

#include <time.h>

#include "account/sleep.h"
#include "target/proc.h"
#include "util/duration.h"
#include "util/file.h"

struct sampled_thread {
	u32 tid;
	union comm comm;
	struct cpu_counters seen;
	struct proc_usage usage;
	s64 unexplained_ns; /* of its life: not yet known to be running, waiting or sleeping */
	u64 still_since;    /* the latest sample at which it had run */
	bool asleep;
	bool stopped;
};

/* One sample of one process. */
struct sampling {
	struct sampled *sampled;
	struct ledger *ledger;
	struct map before; /* the threads of the previous sample */
	int proc;
	u64 time;
	bool counted;
};

/*
 * Returns the gain of @now over @seen. A counter that fell belongs to a new thread with a reused
 * id.
 */
static struct cpu_counters gain_over(struct cpu_counters *seen, struct cpu_counters now)
{
	if (now.ns[CPU_RUN] < seen->ns[CPU_RUN] || now.wait_ns < seen->wait_ns)
		*seen = (struct cpu_counters){ 0 };
	return cpu_counters_take(now, seen);
}

/* Returns what @now has gained over @seen, and brings @seen up to date. */
static struct proc_usage usage_gain(struct proc_usage *seen, const struct proc_usage *now)
{
	struct proc_usage gain = {
		.user_ns = sat_sub(now->user_ns, seen->user_ns),
		.system_ns = sat_sub(now->system_ns, seen->system_ns),
		.minor_faults = sat_sub(now->minor_faults, seen->minor_faults),
		.major_faults = sat_sub(now->major_faults, seen->major_faults),
	};

	*seen = *now;
	return gain;
}

/* /proc rounds user and system time down to 10 ms, so they serve only as the ticks do on BPF. */
static int charge_usage(const struct sampling *sampling, struct aggregate_key key,
			struct proc_usage gain)
{
	u64 usual[BIN_SUMS] = { [BUDGET_MINOR_FAULTS] = gain.minor_faults };
	u64 rare[BIN_SUMS] = { [BUDGET_MAJOR_FAULTS] = gain.major_faults };
	u64 ticks[BIN_SUMS] = {
		[BUDGET_USER_TICKS_NS] = gain.user_ns, [BUDGET_SYSTEM_TICKS_NS] = gain.system_ns
	};

	if (!sampling->counted)
		return 0;
	if (ledger_add_sums(sampling->ledger, VIEW_BUDGET, key, BUDGET_USUAL, usual) ||
	    ledger_add_sums(sampling->ledger, VIEW_BUDGET, key, BUDGET_SPLIT, ticks))
		return -ENOMEM;
	return ledger_add_sums(sampling->ledger, VIEW_BUDGET, key, BUDGET_RARE, rare);
}

/* Adds on-CPU time and wait. */
static int charge_cpu(const struct sampling *sampling, struct aggregate_key key,
		      const struct cpu_counters *gain)
{
	u64 usual[BIN_SUMS] = { [BUDGET_RUNTIME_NS] = gain->ns[CPU_RUN] };

	if (ledger_add_sums(sampling->ledger, VIEW_BUDGET, key, BUDGET_USUAL, usual))
		return -ENOMEM;
	return ledger_add_cpu(sampling->ledger, key.process, key.thread, CPU_UNKNOWN, gain);
}

/*
 * Counts as sleep the part of a thread's life in which it neither ran nor waited. schedstat has a
 * wait only once it is over, so a runnable thread's latest time is left for a later sample.
 */
static int charge_life(const struct sampling *sampling, struct aggregate_key key,
		       struct sampled_thread *thread, u64 lived_ns, u64 busy_ns)
{
	u64 usual[BIN_SUMS] = { [BUDGET_THREAD_NS] = lived_ns }, sleeps[BIN_SUMS] = { 0 };
	s64 held_back = thread->asleep ? 0 : (s64)lived_ns;

	thread->unexplained_ns += (s64)(lived_ns - busy_ns);
	if ((thread->asleep || busy_ns) && thread->unexplained_ns > held_back) {
		sleeps[SLEEP_BLOCKED_NS] = (u64)(thread->unexplained_ns - held_back);
		thread->unexplained_ns = held_back;
	}
	if (ledger_add_sums(sampling->ledger, VIEW_BUDGET, key, BUDGET_USUAL, usual))
		return -ENOMEM;
	return ledger_add_sums(sampling->ledger, VIEW_SLEEP, key,
			       thread->stopped ? SLEEP_STOPPED : SLEEP_UNKNOWN, sleeps);
}

/* Reads a thread's state and name. With rows for threads, also takes its usage. */
static int read_state(const struct sampling *sampling, struct aggregate_key key,
		      struct sampled_thread *thread)
{
	struct proc_entry entry;
	struct proc_usage gain;

	if (proc_read(sampling->proc, (int)key.process->who.pid, (int)thread->tid, &entry))
		return 0;
	thread->comm = entry.comm;
	thread->asleep = entry.state != 'R' && !entry.exiting;
	thread->stopped = proc_is_stopped(&entry);
	if (!key.thread)
		return 0;
	key.thread->comm = entry.comm;
	gain = usage_gain(&thread->usage, &entry.usage);
	if (sampling->counted) {
		sampling->sampled->ahead_user_ns -= (s64)gain.user_ns;
		sampling->sampled->ahead_system_ns -= (s64)gain.system_ns;
	}
	return charge_usage(sampling, key, gain);
}

static int charge_thread(const struct sampling *sampling, struct sampled_thread *thread,
			 struct cpu_counters gain, bool is_new)
{
	struct sampled *sampled = sampling->sampled;
	struct aggregate_key key = { .process = sampled->process };
	u64 busy_ns = gain.ns[CPU_RUN] + gain.wait_ns;
	bool moved = busy_ns || !thread->asleep;

	if (sampled->by_thread) {
		key.thread =
			thread_find_or_add(&sampling->ledger->processes, key.process, thread->tid);
		if (!key.thread)
			return -ENOMEM;
		key.thread->tid = thread->tid;
	}
	if (moved)
		thread->still_since = sampling->time;
	/* A thread that sleeps on can only have been renamed. */
	if ((moved || key.thread) && read_state(sampling, key, thread))
		return -ENOMEM;
	if (!sampling->counted)
		return 0;
	/* Nothing says when a new thread was born, so it is taken not to have slept yet. */
	if (charge_life(sampling, key, thread, is_new ? busy_ns : sampling->time - sampled->time,
			busy_ns))
		return -ENOMEM;
	sampled->ahead_ns -= (s64)gain.ns[CPU_RUN];
	/* A process's on-CPU time comes from its clock, which includes exited threads. */
	if (!key.thread)
		gain.ns[CPU_RUN] = 0;
	return charge_cpu(sampling, key, &gain);
}

/* Samples one thread, and moves its readings from the previous sample's to sampled->threads. */
static int sample_thread(struct sampling *sampling, int tid)
{
	struct sampled *sampled = sampling->sampled;
	struct cpu_counters now = { 0 };
	struct sampled_thread *thread;
	char text[96], *rest;
	bool is_new;

	if (file_read(sampling->proc, text, sizeof(text), "%u/task/%d/schedstat",
		      sampled->process->who.pid, tid) <= 0)
		return 0;
	now.ns[CPU_RUN] = strtoull(text, &rest, 10);
	now.wait_ns = strtoull(rest, NULL, 10);
	thread = map_remove(&sampling->before, (u64)tid, 0);
	is_new = !thread;
	thread = thread ? thread : calloc(1, sizeof(*thread));
	if (!thread || map_put(&sampled->threads, (u64)tid, 0, thread)) {
		free(thread);
		return -ENOMEM;
	}
	thread->tid = (u32)tid;
	return charge_thread(sampling, thread, gain_over(&thread->seen, now), is_new);
}

/* Any user may read any process's CPU clock, a zombie's too. */
static int sample_process(const struct sampling *sampling)
{
	struct sampled *sampled = sampling->sampled;
	struct aggregate_key key = { .process = sampled->process };
	int pid = (int)sampled->process->who.pid;
	struct cpu_counters now = { 0 }, gain;
	struct proc_usage usage = { 0 };
	struct proc_entry entry;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock))
		return 0;
	now.ns[CPU_RUN] = max_u64(clock_ns(clock), sampled->seen.ns[CPU_RUN]);
	gain = cpu_counters_take(now, &sampled->seen);
	if (gain.ns[CPU_RUN] && !proc_read(sampling->proc, pid, WHOLE_PROCESS, &entry))
		usage = usage_gain(&sampled->usage, &entry.usage);
	if (!sampling->counted)
		return 0;
	sampled->ahead_ns += (s64)gain.ns[CPU_RUN];
	if (!sampled->by_thread)
		return charge_usage(sampling, key, usage) ? -ENOMEM :
							    charge_cpu(sampling, key, &gain);
	sampled->ahead_user_ns += (s64)usage.user_ns;
	sampled->ahead_system_ns += (s64)usage.system_ns;
	return 0;
}

/* Takes what is above zero. */
static u64 take_surplus(s64 *balance)
{
	s64 surplus = *balance > 0 ? *balance : 0;

	*balance -= surplus;
	return (u64)surplus;
}

/*
 * Charges to the process what none of its threads showed: the time of threads that exited between
 * two samples, which lived at least as long as they ran, and the ticks of lightly used ones.
 */
static int charge_rest(const struct sampling *sampling)
{
	struct sampled *sampled = sampling->sampled;
	struct aggregate_key key = { .process = sampled->process };
	struct cpu_counters ran = { .ns[CPU_RUN] = take_surplus(&sampled->ahead_ns) };
	struct proc_usage ticks = { .user_ns = take_surplus(&sampled->ahead_user_ns),
				    .system_ns = take_surplus(&sampled->ahead_system_ns) };
	u64 usual[BIN_SUMS] = { [BUDGET_THREAD_NS] = ran.ns[CPU_RUN] };

	if (ledger_add_sums(sampling->ledger, VIEW_BUDGET, key, BUDGET_USUAL, usual))
		return -ENOMEM;
	if (!sampled->by_thread)
		return 0;
	return charge_usage(sampling, key, ticks) ? -ENOMEM : charge_cpu(sampling, key, &ran);
}

int sample(struct sampled *sampled, int proc, struct ledger *ledger, u64 time, bool counted)
{
	struct sampling sampling = { sampled, ledger, sampled->threads, proc, time, counted };
	DIR *threads = dir_open(proc, "%u/task", sampled->process->who.pid);
	/* In this order a thread that runs on meanwhile never puts its process's clock ahead. */
	int result = counted ? sample_process(&sampling) : 0, tid;

	if (threads) {
		sampled->threads = (struct map){ 0 };
		while (!result && (tid = dir_next_number(threads)))
			result = sample_thread(&sampling, tid);
		closedir(threads);
		map_clear(&sampling.before, free);
		sampled->time = time;
	}
	if (result)
		return result;
	return counted ? charge_rest(&sampling) : sample_process(&sampling);
}

int sampled_list_sleepers(const struct sampled *sampled, struct ledger *ledger)
{
	const struct sampled_thread *thread;

	map_for_each(thread, &sampled->threads) {
		struct sleeper sleeper = { .process = sampled->process,
					   .tid = thread->tid,
					   .comm = thread->comm,
					   .asleep = true,
					   .kind = thread->stopped ? SLEEP_STOPPED : SLEEP_UNKNOWN,
					   .for_ns = sampled->time - thread->still_since };

		if (thread->asleep &&
		    vec_push_copy(&ledger->sleepers.all, &sleeper, sizeof(sleeper)))
			return -ENOMEM;
	}
	return 0;
}

void sampled_free(void *item)
{
	struct sampled *sampled = item;

	map_clear(&sampled->threads, free);
	free(sampled);
}
