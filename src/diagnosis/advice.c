// SPDX-License-Identifier: MIT
#include "diagnosis/advice.h"

#include "diagnosis/limit_rules.h"
#include "diagnosis/rules.h"
#include "diagnosis/runtime_rules.h"

// clang-format off
static const struct {
	const char *words;
	const char *advice; /* NULL if that of the cause will do */
} kernel_waits[KERNEL_WAITS] = {
	[KERNEL_WAIT_OVER_HIGH] = { "the penalty for exceeding memory.high",
				    "Raise the cgroup's memory.high, or use less memory." },
	[KERNEL_WAIT_RECLAIM] = { "memory to be reclaimed" },
	[KERNEL_WAIT_COMPACTION] = { "memory to be compacted or moved",
				     "Turn off the defrag of transparent huge pages, or free some memory." },
	[KERNEL_WAIT_ADDRESS_SPACE] = { "the address space's lock (mmap_lock)",
					"Map and unmap memory less often, and let nothing read its /proc/PID/smaps in a loop." },
	[KERNEL_WAIT_DIRECTORY] = { "a directory's lock", "Spread the files over several directories." },
	[KERNEL_WAIT_FILE] = { "a file's lock", "Give each thread a file of its own, or write in larger pieces." },
	[KERNEL_WAIT_RCU] = { "an RCU grace period",
			      "Make that call less often: each one waits for every CPU." },
	[KERNEL_WAIT_JOURNAL] = { "the file system's journal",
				  "Sync less often, or move the files to a file system that fewer others write to." },
	[KERNEL_WAIT_DIRTY_PAGES] = { "dirty pages to be written back",
				      "Write less or to a faster disk; a higher vm.dirty_ratio absorbs only bursts." },
	[KERNEL_WAIT_FUSE] = { "a FUSE server", "Run procstat on the server of that mount." },
};

static const struct {
	const char *cause;
	const char *advice;
} causes[] = {
	{ "queue", "Add workers, or make each request shorter." },
	{ "peer", "Make the peer answer sooner, or call it less often." },
	{ "serial", "Start those steps earlier, split them, or cache their results." },
	{ "memory_limit", "Raise the limit, or use less memory." },
	{ "io_limit", "Raise the limit, or do less I/O." },
	{ "hung", "Free or restart what they wait for, and give that wait a timeout." },
	{ "stopped", "Resume them, or detach the debugger." },
	{ "throttled", "Raise the quota, or use less CPU." },
	{ "cpu_contention", "Add CPUs, run fewer threads, or move what holds the CPU elsewhere." },
	{ "steal", "Move the machine to a less busy host, or to dedicated CPUs." },
	{ "interrupts", "Steer the interrupts to other CPUs, or cause fewer of them." },
	{ "memory", "Free some of the machine's memory, or add more." },
	{ "page_faults", "Reuse memory, or give the files that it maps room to stay in memory." },
	{ "lock", "Hold the lock for less time, or split it." },
	{ "gc", "Allocate less, keep less alive, or give the heap more room." },
	{ "disk", "Do less I/O, sync less often, or use a faster disk." },
	{ "io", "Make the other end keep up, or stop waiting for it in these threads." },
	{ "kernel", "Make that call less often, or from fewer threads at once." },
	{ "spawns", "Keep processes and threads for reuse." },
	{ "cpu_user", "Make that code faster, or spread its work over more CPUs." },
	{ "cpu_system", "Make fewer system calls, or larger ones." },
	{ NULL, "Shorten that sleep, or take it off the path of the work." },
};

static const char *const runtime_locks[RUNTIME_LOCKS] = {
	[RUNTIME_LOCK_GIL] = "Move that work to other processes, or to code that releases the GIL.",
	[RUNTIME_LOCK_HEAVYWEIGHT] = "Shorten the holder's transaction; pg_stat_activity shows its query.",
	[RUNTIME_LOCK_LIGHTWEIGHT] = "The wait_event of pg_stat_activity says which lock it is.",
};
// clang-format on

const char *kernel_wait_words(enum kernel_wait wait)
{
	return kernel_waits[wait].words;
}

static bool is_confined(const struct finding *finding, const struct evidence *evidence)
{
	return finding->rule == RULE_cpu_contention &&
	       heaviest_limit(evidence, "cpus", &(struct record){ 0 });
}

bool names_limit(const struct finding *finding, const struct evidence *evidence)
{
	return finding->rule == RULE_throttled || finding->rule == RULE_memory_limit ||
	       finding->rule == RULE_io_limit || is_confined(finding, evidence);
}

const char *advice_for(const struct finding *finding, const struct evidence *evidence)
{
	const char *for_wait = kernel_waits[main_kernel_wait(evidence, finding).wait].advice;
	const char *cause = finding->rule == RULE_stall ?
				    record_text(&evidence->stalls.longest, F_cause) :
				    finding->cause;
	size_t at = 0;

	if (is_confined(finding, evidence))
		return "Allow them more CPUs.";
	if (finding->rule == RULE_parked)
		return "Shorten that wait, or provide more of what they wait for.";
	if ((finding->rule == RULE_lock ||
	     (finding->rule == RULE_hung && evidence->hung_ns[ITEM_LOCK])) &&
	    runtime_locks[main_runtime_lock(evidence)])
		return runtime_locks[main_runtime_lock(evidence)];
	if (for_wait && !names_limit(finding, evidence))
		return for_wait;
	while (causes[at].cause && strcmp(causes[at].cause, cause) != 0)
		at++;
	return causes[at].advice;
}
