// SPDX-License-Identifier: MIT
/* When a trace buffer is read, against a made-up buffer with one record on each page. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tracefs/streams.h"
#include "unit.h"

static int stats_fd;
static u64 written, consumed, empty_reads;

static void write_stats(void)
{
	lseek(stats_fd, 0, SEEK_SET);
	dprintf(stats_fd, "entries: %llu\noverrun: 0\n", written - consumed);
}

/* The next three functions replace those of libtracefs. */

char *tracefs_instance_file_read(struct tracefs_instance *instance, const char *file, int *size)
{
	return NULL;
}

int tracefs_instance_file_open(struct tracefs_instance *instance, const char *file, int mode)
{
	int fd = memfd_create("made-up", 0);

	if (strstr(file, "/stats"))
		stats_fd = fd;
	return fd;
}

int tracefs_cpu_read(struct tracefs_cpu *reader, void *page, bool nonblock)
{
	/* The time, the bytes in use, and a record whose header says that it is one word long. */
	const u64 words[] = { consumed + 1, 8, 1 };

	if (consumed == written) {
		empty_reads++;
		return 0;
	}
	memcpy(page, words, sizeof(words));
	consumed++;
	write_stats();
	return getpagesize();
}

static int count_record(void *context, const struct trace_record *record)
{
	u64 *count = context;

	assert_int_equal(record->time, ++*count);
	return 0;
}

/* In the kernel, such a read can discard the records that are written during it. */
static void an_empty_buffer_is_never_read(void **state)
{
	static const u64 bursts[] = { 0, 1, 0, 10, 100 };
	u64 count = 0;
	struct streams streams = { .on_record = count_record, .context = &count };

	assert_int_equal(streams_add(&streams, NULL, 1), 0);
	for (size_t i = 0; i < ARRAY_SIZE(bursts); i++) {
		written += bursts[i];
		write_stats();
		assert_int_equal(streams_read(&streams, written + 1), 0);
		assert_int_equal(count, written);
	}
	streams_close(&streams);
	assert_int_equal(empty_reads, 0);
}

UNIT_MAIN(cmocka_unit_test(an_empty_buffer_is_never_read))
