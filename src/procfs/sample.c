// SPDX-License-Identifier: MIT
#include "procfs/sample.h"

#include <time.h>

#include "target/proc.h"
#include "util/duration.h"
#include "util/file.h"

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

/* Samples one thread, and moves its readings from @before to sampled->threads. */
static int sample_thread(struct sampled *sampled, struct map *before, int proc, int tid,
			 struct ledger *ledger, bool counted)
{
	struct process *process = sampled->process;
	struct cpu_counters now = { 0 }, *seen, gain;
	struct thread *thread = NULL;
	struct proc_entry entry;
	char text[96], *rest;

	if (file_read(proc, text, sizeof(text), "%u/task/%d/schedstat", process->who.pid, tid) <= 0)
		return 0;
	now.ns[CPU_RUN] = strtoull(text, &rest, 10);
	now.wait_ns = strtoull(rest, NULL, 10);
	seen = map_remove(before, (u64)tid, 0);
	seen = seen ? seen : calloc(1, sizeof(*seen));
	if (!seen || map_put(&sampled->threads, (u64)tid, 0, seen)) {
		free(seen);
		return -ENOMEM;
	}
	gain = gain_over(seen, now);
	if (!counted)
		return 0;
	if (!sampled->by_thread) {
		/* On-CPU time comes from the process's clock, which includes exited threads. */
		gain.ns[CPU_RUN] = 0;
		return ledger_add_cpu(ledger, process, NULL, CPU_UNKNOWN, &gain);
	}
	thread = thread_need(&ledger->processes, process, (u32)tid);
	if (!thread)
		return -ENOMEM;
	thread->tid = (u32)tid;
	if (!proc_read(proc, (int)process->who.pid, tid, &entry))
		thread->comm = entry.comm;
	return ledger_add_cpu(ledger, process, thread, CPU_UNKNOWN, &gain);
}

/* Any user may read any process's CPU clock, a zombie's too. */
static int sample_clock(struct sampled *sampled, struct ledger *ledger, bool counted)
{
	struct cpu_counters now = { 0 }, gain;
	clockid_t clock;

	if (sampled->by_thread || clock_getcpuclockid((pid_t)sampled->process->who.pid, &clock))
		return 0;
	now.ns[CPU_RUN] = max_u64(clock_ns(clock), sampled->seen.ns[CPU_RUN]);
	gain = cpu_counters_take(now, &sampled->seen);
	return counted ? ledger_add_cpu(ledger, sampled->process, NULL, CPU_UNKNOWN, &gain) : 0;
}

int sample(struct sampled *sampled, int proc, struct ledger *ledger, bool counted)
{
	int result = sample_clock(sampled, ledger, counted), tid;
	DIR *threads = dir_open(proc, "%u/task", sampled->process->who.pid);
	struct map before = sampled->threads;

	if (!threads)
		return result;
	sampled->threads = (struct map){ 0 };
	while (!result && (tid = dir_next_number(threads)))
		result = sample_thread(sampled, &before, proc, tid, ledger, counted);
	closedir(threads);
	map_clear(&before, free);
	return result;
}

void sampled_free(void *item)
{
	struct sampled *sampled = item;

	map_clear(&sampled->threads, free);
	free(sampled);
}
