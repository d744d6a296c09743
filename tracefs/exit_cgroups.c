// SPDX-License-Identifier: MIT
#include "tracefs/exit_cgroups.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <tracefs.h>
#include <unistd.h>

#include "util/file.h"

#define RING_SIZE 65536 /* 2,048 exits, and a whole number of pages of any size */

struct exit_sample {
	struct perf_event_header header;
	u32 pid;
	u32 tid;
	u64 time;
	u64 cgroup;
};

_Static_assert(RING_SIZE % sizeof(struct exit_sample) == 0, "no sample wraps round the ring");

static size_t mapping_size(void)
{
	return (size_t)getpagesize() + RING_SIZE;
}

/* perf samples the cgroup of its own controller, which is on v2 unless a v1 hierarchy has it. */
static bool samples_v2(int proc)
{
	char hierarchies[16384];

	return file_read(proc, hierarchies, sizeof(hierarchies), "self/cgroup") > 0 &&
	       !strstr(hierarchies, "perf_event");
}

/* A read-only ring overwrites its oldest samples, so it needs no reading until one is wanted. */
static void *open_ring(u64 tracepoint, u32 cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = tracepoint,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CGROUP,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	int event = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	void *ring;

	if (event < 0)
		return NULL;
	ring = mmap(NULL, mapping_size(), PROT_READ, MAP_SHARED, event, 0);
	close(event); /* the mapping keeps the event alive */
	return ring == MAP_FAILED ? NULL : ring;
}

static void close_ring(void *ring)
{
	munmap(ring, mapping_size());
}

int exit_cgroups_open(struct exit_cgroups *exits, int proc, u32 cpu_count)
{
	char *id = tracefs_event_file_read(NULL, "sched", "sched_process_exit", "id", NULL);
	u64 tracepoint = id ? strtoull(id, NULL, 10) : 0;

	free(id);
	if (!tracepoint || !samples_v2(proc))
		return 0;
	for (u32 cpu = 0; cpu < cpu_count; cpu++) {
		void *ring = open_ring(tracepoint, cpu);

		if (ring && vec_push(&exits->rings, ring)) {
			close_ring(ring);
			return -ENOMEM;
		}
	}
	return 0;
}

void exit_cgroups_close(struct exit_cgroups *exits)
{
	vec_clear(&exits->rings, close_ring);
}

static u64 head_of(const struct perf_event_mmap_page *ring)
{
	return __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
}

/* Copies the sample that ends at @end. False if that is no sample, or has been overwritten. */
static bool read_sample(const struct perf_event_mmap_page *ring, u64 end,
			struct exit_sample *sample)
{
	u64 start = end - sizeof(*sample);

	memcpy(sample, (const char *)ring + ring->data_offset + start % RING_SIZE, sizeof(*sample));
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return head_of(ring) - start < RING_SIZE && sample->header.type == PERF_RECORD_SAMPLE &&
	       sample->header.size == sizeof(*sample);
}

u64 exit_cgroups_find(const struct exit_cgroups *exits, u32 tid, u64 since)
{
	struct exit_sample first = { .time = ~0ULL }, sample;
	const struct perf_event_mmap_page *ring;

	vec_for_each(ring, &exits->rings) {
		for (u64 end = head_of(ring); end >= sizeof(sample); end -= sizeof(sample)) {
			if (!read_sample(ring, end, &sample) || sample.time < since)
				break;
			if (sample.tid == tid && sample.time < first.time)
				first = sample;
		}
	}
	return first.cgroup;
}
