// SPDX-License-Identifier: MIT
#include "runtimes/java_gc.h"

#include "runtimes/java_structs.h"
#include "util/duration.h"
#include "util/file.h"
#include "util/text.h"

/* The format of hsperfdata, which jstat reads too. */
#define PERF_MAGIC 0xc0c0fecaU
#define MOST_COUNTERS 2048
#define COUNTER_NAME_SIZE 40

struct perf_prologue {
	u32 magic;
	u32 others[5];
	u32 first_entry;
	u32 entries;
};

struct perf_entry {
	u32 size;
	u32 name_at;
	u32 others[2];
	u32 value_at;
};

struct java_thread {
	bool collects;
	u64 oncpu_ns;
};

/* Some collectors time their concurrent work too, but no pause is outside a safepoint. */
static void read_counters(const struct runtime *runtime, u64 sums[GC_SUMS])
{
	u64 at = java_get(runtime, 0, J_PERF_DATA), ticks = 0, stopped = 0, frequency = 0;
	struct perf_prologue prologue;
	struct perf_entry entry;
	char name[COUNTER_NAME_SIZE];

	if (!runtime_read(runtime, at, &prologue, sizeof(prologue)) || prologue.magic != PERF_MAGIC)
		return;
	at += prologue.first_entry;
	for (u32 i = 0; i < min_u64(prologue.entries, MOST_COUNTERS) &&
			runtime_read(runtime, at, &entry, sizeof(entry));
	     i++, at += entry.size) {
		u64 value = runtime_word(runtime, at + entry.value_at);
		bool of_collector =
			text_starts(runtime_string(runtime, at + entry.name_at, name, sizeof(name)),
				    "sun.gc.collector.");

		sums[GC_COUNT] += of_collector && text_ends(name, ".invocations") ? value : 0;
		ticks += of_collector && text_ends(name, ".time") ? value : 0;
		stopped += !strcmp(name, "sun.rt.safepointTime") ? value : 0;
		frequency += !strcmp(name, "sun.os.hrt.frequency") ? value : 0;
	}
	sums[GC_PAUSE_NS] = frequency ? mul_div(min_u64(ticks, stopped), NS_PER_S, frequency) : 0;
}

/* The serial collector, and the serial parts of the others, run in the VM thread. */
static bool is_collector(int proc, int pid, int tid)
{
	static const char *const names[] = { "GC Thread#", "G1 ",	 "VM Thread", "ParGC",
					     "CMS ",	   "ZWorker",	 "ZDriver",   "XWorker",
					     "XDriver",	   "Shenandoah", NULL };
	char comm[COMM_SIZE + 1];

	return file_read(proc, comm, sizeof(comm), "%d/task/%d/comm", pid, tid) > 0 &&
	       text_starts_any(comm, names);
}

/* Moves the thread's entry to @alive, and adds what it has run since. */
static int add_thread(struct runtime *runtime, int proc, int tid, struct map *alive)
{
	struct java *java = runtime->state;
	struct java_thread *known = map_remove(&java->threads, (u64)tid, 0);
	struct java_thread *thread = map_find_or_add(alive, (u64)tid, 0, NULL, sizeof(*thread));
	char text[96];

	if (thread)
		*thread = known ? *known :
				  (struct java_thread){ is_collector(proc, runtime->pid, tid) };
	free(known);
	if (thread && thread->collects &&
	    file_read(proc, text, sizeof(text), "%d/task/%d/schedstat", runtime->pid, tid) > 0) {
		java->gc_oncpu_ns += sat_sub(strtoull(text, NULL, 10), thread->oncpu_ns);
		thread->oncpu_ns = strtoull(text, NULL, 10);
	}
	return thread ? 0 : -ENOMEM;
}

int java_read_gc(struct runtime *runtime, int proc, u64 sums[GC_SUMS])
{
	DIR *threads = dir_open(proc, "%d/task", runtime->pid);
	struct java *java = runtime->state;
	struct map alive = { 0 };
	int result = 0;

	memset(sums, 0, GC_SUMS * sizeof(*sums));
	read_counters(runtime, sums);
	if (threads) {
		for (int tid; !result && (tid = dir_next_number(threads));)
			result = add_thread(runtime, proc, tid, &alive);
		closedir(threads);
		map_clear(&java->threads, free);
		java->threads = alive;
	}
	sums[GC_ONCPU_NS] = java->gc_oncpu_ns;
	return result;
}
