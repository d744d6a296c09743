// SPDX-License-Identifier: MIT
#include "bpf/host/profile_timers.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "util/duration.h"
#include "util/file.h"
#include "util/machine.h"

#define BUFFER_BYTES (256 << 10) /* for each CPU */

/* The start of the records that perf_event_open(2) describes. Each ends with its time. */
struct task_record {
	struct perf_event_header header;
	u32 pid, parent, tid, parent_tid;
};

struct mapping_record {
	struct perf_event_header header;
	u32 pid, tid;
	u64 start, size, offset;
	u32 major, minor;
	u64 inode, generation;
	u32 protection, flags;
	char path[];
};

struct queued {
	u64 time;
	u32 type;
	int pid;
	int parent;
	struct mapping *mapping;
	u64 generation;
};

static void queued_free(void *item)
{
	free(((struct queued *)item)->mapping);
	free(item);
}

static struct mapping *mapping_of(const struct mapping_record *record)
{
	size_t size = strlen(record->path) + 1;
	struct mapping *mapping = malloc(sizeof(*mapping) + size);

	if (!mapping)
		return NULL;
	*mapping = (struct mapping){ .start = record->start,
				     .end = record->start + record->size,
				     .offset = record->inode ? record->offset : 0,
				     .device = makedev(record->major, record->minor),
				     .inode = record->inode,
				     .executable = true };
	memcpy(mapping->path, record->path, size);
	return mapping;
}

static bool matters(const struct perf_event_header *header)
{
	const struct task_record *task = (const void *)header;

	switch (header->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return task->pid == task->tid;
	case PERF_RECORD_COMM:
		return header->misc & PERF_RECORD_MISC_COMM_EXEC;
	default:
		return header->type == PERF_RECORD_MMAP2 || header->type == PERF_RECORD_LOST;
	}
}

static enum bpf_perf_event_ret on_record(void *context, int cpu, struct perf_event_header *header)
{
	const struct task_record *task = (const void *)header;
	struct timers *timers = context;
	struct queued *event;

	if (!matters(header))
		return LIBBPF_PERF_EVENT_CONT;
	event = vec_push_new(&timers->queue, sizeof(*event));
	if (event) {
		*event = (struct queued){ 0, header->type, (int)task->pid, (int)task->parent };
		memcpy(&event->time, (const char *)header + header->size - sizeof(u64),
		       sizeof(u64));
	}
	if (event && header->type == PERF_RECORD_MMAP2) {
		event->mapping = mapping_of((const void *)header);
		event->generation = ((const struct mapping_record *)header)->generation;
	}
	timers->out_of_memory |= !event || (header->type == PERF_RECORD_MMAP2 && !event->mapping);
	return LIBBPF_PERF_EVENT_CONT;
}

u64 timers_now(const struct timers *timers)
{
	return clock_ns(CLOCK_MONOTONIC) - timers->clock_offset;
}

static int read_events(struct timers *timers)
{
	struct vec *queue = &timers->queue;
	int result;

	if (timers->applied) {
		queue->count -= timers->applied;
		memmove(queue->items, queue->items + timers->applied,
			queue->count * sizeof(*queue->items));
		timers->applied = 0;
	}
	timers->read_at = timers_now(timers);
	result = perf_buffer__consume(timers->buffer);
	vec_sort_by(queue, struct queued, time, vec_ascending);
	return timers->out_of_memory ? -ENOMEM : result;
}

static int apply(struct spaces *spaces, const struct queued *event)
{
	if (event->type == PERF_RECORD_LOST) {
		debug("perf lost some events, so each process's mappings are read again");
		spaces_clear(spaces);
		return 0;
	}
	if (event->pid <= 0) /* outside procstat's PID namespace */
		return 0;
	switch (event->type) {
	case PERF_RECORD_FORK:
		return spaces_fork(spaces, event->parent, event->pid);
	case PERF_RECORD_COMM:
		return spaces_exec(spaces, event->pid);
	case PERF_RECORD_MMAP2:
		return spaces_map(spaces, event->pid, event->mapping, event->generation);
	default:
		spaces_exit(spaces, event->pid);
		return 0;
	}
}

int timers_advance(struct timers *timers, u64 time)
{
	int result = time > timers->read_at ? read_events(timers) : 0;

	while (!result && timers->applied < timers->queue.count) {
		struct queued *event = timers->queue.items[timers->applied];

		if (event->time > time)
			break;
		result = apply(timers->spaces, event);
		queued_free(event);
		timers->applied++;
	}
	return result;
}

/* /proc shows the present, so whatever was mapped after the last advance is taken out again. */
int timers_need_space(struct timers *timers, int pid)
{
	const struct queued *event;
	int result;

	if (spaces_knows(timers->spaces, pid))
		return 0;
	result = spaces_find_or_add(timers->spaces, pid) ? read_events(timers) : -ENOMEM;
	if (result)
		return result;
	vec_for_each(event, &timers->queue) {
		if (result || event->pid != pid)
			continue;
		if (event->type == PERF_RECORD_COMM)
			result = spaces_exec(timers->spaces, pid);
		else if (event->mapping && event->mapping->inode)
			result = spaces_unmap(timers->spaces, pid, event->mapping->start,
					      event->mapping->end);
	}
	return result;
}

int timers_set_period(struct timers *timers, u64 period_ns)
{
	timers->period_ns = period_ns;
	for (size_t i = 0; i < perf_buffer__buffer_cnt(timers->buffer); i++)
		if (ioctl(perf_buffer__buffer_fd(timers->buffer, i), PERF_EVENT_IOC_PERIOD,
			  &period_ns))
			return -errno;
	return 0;
}

static int start(struct timers *timers)
{
	struct perf_event_attr event = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(event),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = timers->period_ns,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.task = true,
	};
	int program = bpf_program__fd(timers->core->object->progs.profile_timer), result;
	/* libbpf wants a map to put the events in, although no program reads it. */
	int map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, NULL, sizeof(u32), sizeof(u32),
				 timers->core->cpu_count, NULL);

	if (map < 0)
		return map;
	timers->map = map;
	timers->buffer = perf_buffer__new_raw(map, BUFFER_BYTES / (size_t)getpagesize(), &event,
					      on_record, timers, NULL);
	result = timers->buffer ? 0 : -errno;
	for (size_t i = 0; !result && i < perf_buffer__buffer_cnt(timers->buffer); i++)
		if (ioctl(perf_buffer__buffer_fd(timers->buffer, i), PERF_EVENT_IOC_SET_BPF,
			  program))
			result = -errno;
	return result;
}

int timers_follow_cpus(struct timers *timers)
{
	char online[CPU_LIST_SIZE];
	ssize_t size =
		file_read(AT_FDCWD, online, sizeof(online), "/sys/devices/system/cpu/online");

	if (size < 0 || !strcmp(online, timers->online))
		return size < 0 ? (int)size : 0;
	timers_stop(timers);
	spaces_clear(timers->spaces);
	memcpy(timers->online, online, (size_t)size + 1);
	timers->clock_offset = machine_clock_offset();
	return start(timers);
}

void timers_stop(struct timers *timers)
{
	perf_buffer__free(timers->buffer);
	if (timers->map)
		close(timers->map);
	for (size_t i = timers->applied; i < timers->queue.count; i++)
		queued_free(timers->queue.items[i]);
	vec_clear(&timers->queue, NULL);
	*timers = (struct timers){ timers->core, timers->spaces, timers->period_ns };
}
