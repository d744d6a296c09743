// SPDX-License-Identifier: MIT
#include "tracefs/streams.h"

#include <fcntl.h>
#include <kbuffer.h>
#include <string.h>
#include <unistd.h>

struct stream {
	struct tracefs_cpu *reader;
	struct kbuffer *decoder;
	int fd;
	int stats_fd;
	u64 overrun;
	u64 unread;		  /* the buffer has at least this many records left */
	struct trace_record next; /* its data is NULL when the page is used up */
	u8 page[];
};

static void stream_free(void *item)
{
	struct stream *stream = item;

	if (stream->reader)
		tracefs_cpu_free_fd(stream->reader);
	if (stream->decoder)
		kbuffer_free(stream->decoder);
	if (stream->fd >= 0)
		close(stream->fd);
	if (stream->stats_fd >= 0)
		close(stream->stats_fd);
	free(stream);
}

static size_t page_size(struct tracefs_instance *instance)
{
	char kb[SETTING_SIZE];

	return *setting_read(instance, "buffer_subbuf_size_kb", kb) ? strtoul(kb, NULL, 10) * 1024 :
								      (size_t)getpagesize();
}

int streams_add(struct streams *streams, struct tracefs_instance *instance, u32 cpu_count)
{
	size_t size = page_size(instance);

	for (u32 cpu = 0; cpu < cpu_count; cpu++) {
		struct stream *stream = vec_push_new(&streams->all, sizeof(*stream) + size);
		char file[64];

		if (!stream)
			return -ENOMEM;
		snprintf(file, sizeof(file), "per_cpu/cpu%u/trace_pipe_raw", cpu);
		stream->next.instance = instance;
		stream->next.cpu = cpu;
		stream->stats_fd = -1;
		stream->fd = tracefs_instance_file_open(instance, file,
							O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (stream->fd < 0)
			return -errno;
		snprintf(file, sizeof(file), "per_cpu/cpu%u/stats", cpu);
		stream->stats_fd = tracefs_instance_file_open(instance, file, O_RDONLY | O_CLOEXEC);
		if (stream->stats_fd < 0)
			return -errno;
		stream->reader = tracefs_cpu_alloc_fd(stream->fd, (int)size, true);
		stream->decoder =
			kbuffer_alloc(KBUFFER_LSIZE_SAME_AS_HOST, KBUFFER_ENDIAN_SAME_AS_HOST);
		if (!stream->reader || !stream->decoder)
			return -ENOMEM;
	}
	return 0;
}

void streams_close(struct streams *streams)
{
	vec_clear(&streams->all, stream_free);
	vec_clear(&streams->heap, NULL);
}

/* Reads one figure from the buffer's stats file, or returns @otherwise. */
static u64 read_stat(const struct stream *stream, const char *label, u64 otherwise)
{
	char stats[SETTING_SIZE] = "";
	const char *line = pread(stream->stats_fd, stats, sizeof(stats) - 1, 0) > 0 ?
				   strstr(stats, label) :
				   NULL;

	return line ? strtoull(line + strlen(label), NULL, 10) : otherwise;
}

/* A page flags that records before it were lost, but a full one has no room to say how many. */
static void count_overrun(struct streams *streams, struct stream *stream)
{
	u64 overrun = read_stat(stream, "overrun:", stream->overrun + 1);

	streams->lost += sat_sub(overrun, stream->overrun);
	stream->overrun = overrun;
}

/*
 * Reading an empty buffer can lose records, and no overrun is reported. The kernel's
 * rb_get_reader_page() checks that the reader's page is used up, and then that the writer has left
 * that page. If the writer fills the page between the two checks, the new records are discarded.
 * So a buffer is read only when it has entries. poll() would tell that too, but it makes the next
 * record raise an interrupt on the traced CPU, which under PREEMPT_RT preempts the target.
 */
static bool has_entries(struct stream *stream)
{
	if (!stream->unread)
		stream->unread = read_stat(stream, "entries:", 1);
	return stream->unread;
}

/* Moves to the first record of the next page, if the kernel has one. */
static int next_page(struct streams *streams, struct stream *stream)
{
	while (!stream->next.data && has_entries(stream)) {
		int size = tracefs_cpu_read(stream->reader, stream->page, true);

		/* ENODEV: the CPU has never been online. */
		if (size <= 0)
			return !size || errno == EAGAIN || errno == ENODEV || errno == EINTR ?
				       0 :
				       -errno;
		if (kbuffer_load_subbuffer(stream->decoder, stream->page))
			return -EPROTO;
		if (kbuffer_missed_events(stream->decoder)) {
			count_overrun(streams, stream);
			if (streams->on_gap(streams->context, &stream->next,
					    kbuffer_timestamp(stream->decoder)))
				return -ENOMEM;
		}
		stream->next.data = kbuffer_read_event(stream->decoder, &stream->next.time);
	}
	return 0;
}

static u64 time_at(const struct vec *heap, size_t at)
{
	return ((const struct stream *)heap->items[at])->next.time;
}

static void sift_down(struct vec *heap, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		void *parent = heap->items[at];

		child += child + 1 < heap->count && time_at(heap, child + 1) < time_at(heap, child);
		if (time_at(heap, at) <= time_at(heap, child))
			break;
		heap->items[at] = heap->items[child];
		heap->items[child] = parent;
	}
}

static int fill_heap(struct streams *streams)
{
	struct vec *heap = &streams->heap;
	struct stream *stream;

	heap->count = 0;
	vec_for_each(stream, &streams->all) {
		int result = next_page(streams, stream);

		if (!result && stream->next.data)
			result = vec_push(heap, stream);
		if (result)
			return result;
	}
	for (size_t at = heap->count / 2; at--;)
		sift_down(heap, at);
	return 0;
}

int streams_read(struct streams *streams, u64 time)
{
	struct vec *heap = &streams->heap;
	int result = fill_heap(streams);

	while (!result && heap->count && time_at(heap, 0) < time) {
		struct stream *stream = heap->items[0];

		stream->next.size = (u32)kbuffer_event_size(stream->decoder);
		stream->unread = sat_sub(stream->unread, 1);
		result = streams->on_record(streams->context, &stream->next);
		stream->next.data = kbuffer_next_event(stream->decoder, &stream->next.time);
		if (!result && !stream->next.data)
			result = next_page(streams, stream);
		if (!stream->next.data)
			heap->items[0] = heap->items[--heap->count];
		sift_down(heap, 0);
	}
	return result;
}
