// SPDX-License-Identifier: MIT
#include "profile/perf_map.h"

#include <search.h>
#include <unistd.h>

#include "symbols/object.h"
#include "target/proc.h"
#include "util/duration.h"
#include "util/file.h"

#define BLOCK_SIZE 65536	    /* a longer line is skipped */
#define MOST_PER_REFRESH (16 << 20) /* so that a huge file cannot stall the run */
#define LONGEST_FILE (1LL << 30)
#define LONGEST_NAME 512
#define NODE_BYTES 48 /* what tsearch() and malloc() add to an entry */
#define STATUS_SIZE 16384
#define CLOCK_SLACK_S 2

struct jitted {
	u64 start;
	u64 end;
	char name[];
};

struct perf_map {
	int fd;
	void *entries; /* a tsearch() tree, in which no two overlap */
	size_t own_bytes;
	size_t *all_bytes;
	off_t read_to;
	bool in_long_line;
	char tail[32]; /* the bytes before `read_to`, which show whether the file was rewritten */
	size_t tail_size;
	bool told_of_limit;
};

/* The last number on a line of /proc/PID/status, such as "\nNSpid:", or -1. */
static long last_number(const char *status, const char *label)
{
	const char *line = strstr(status, label);
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;

	return tab ? strtol(tab, NULL, 10) : -1;
}

/* A file that an earlier process with this PID left behind would give wrong names. */
static bool is_older_than(const struct stat *file, int proc, int pid)
{
	u64 booted_s = (clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME)) / NS_PER_S;
	struct proc_entry entry;

	return !proc_read(proc, pid, WHOLE_PROCESS, &entry) &&
	       (u64)file->st_mtime + CLOCK_SLACK_S <
		       booted_s + entry.birth / (u64)sysconf(_SC_CLK_TCK);
}

struct perf_map *perf_map_open(int proc, int pid, size_t *bytes)
{
	char status[STATUS_SIZE], path[64];
	struct stat file;
	long own_pid;
	int fd;

	if (file_read(proc, status, sizeof(status), "%d/status", pid) <= 0)
		return NULL;
	own_pid = last_number(status, "\nNSpid:");
	snprintf(path, sizeof(path), "/tmp/perf-%ld.map", own_pid > 0 ? own_pid : pid);
	fd = open_as_seen_by(proc, pid, path);
	if (fd < 0)
		return NULL;
	if (!fstat(fd, &file) && (!file.st_uid || file.st_uid == last_number(status, "\nUid:")) &&
	    !is_older_than(&file, proc, pid))
		return perf_map_adopt(fd, bytes);
	close(fd);
	return NULL;
}

struct perf_map *perf_map_adopt(int fd, size_t *bytes)
{
	struct perf_map *map = calloc(1, sizeof(*map));

	if (map)
		*map = (struct perf_map){ .fd = fd, .all_bytes = bytes };
	else
		close(fd);
	return map;
}

/* Entries that overlap are equal. */
static int by_range(const void *first, const void *second)
{
	const struct jitted *a = first, *b = second;

	return (a->start >= b->end) - (a->end <= b->start);
}

static size_t bytes_for(size_t name_length)
{
	return sizeof(struct jitted) + name_length + 1 + NODE_BYTES;
}

/* A JIT reuses its memory, so a new line replaces all that it overlaps. */
static void remove_overlaps(struct perf_map *map, const struct jitted *range)
{
	for (struct jitted **found; (found = tfind(range, &map->entries, by_range));) {
		struct jitted *old = *found;

		tdelete(old, &map->entries, by_range);
		map->own_bytes -= bytes_for(strlen(old->name));
		*map->all_bytes -= bytes_for(strlen(old->name));
		free(old);
	}
}

static void tell_of_limit(struct perf_map *map)
{
	if (!map->told_of_limit)
		notice("a perf map is past the limit of 1 GiB, or of 32 MiB of live names; some of its code stays unnamed");
	map->told_of_limit = true;
}

static void add_line(struct perf_map *map, const char *line)
{
	char *at;
	struct jitted range = { strtoull(line, &at, 16) }, *entry;
	size_t length;

	range.end = range.start + strtoull(at, &at, 16);
	if (range.end <= range.start || (*at != ' ' && *at != '\t'))
		return;
	at += strspn(at, " \t");
	length = min_u64(strcspn(at, "\r"), LONGEST_NAME);
	remove_overlaps(map, &range);
	if (*map->all_bytes + bytes_for(length) > MAX_PERF_MAP_BYTES) {
		tell_of_limit(map);
		return;
	}
	entry = length ? calloc(1, sizeof(*entry) + length + 1) : NULL;
	if (!entry)
		return;
	*entry = range;
	memcpy(entry->name, at, length);
	if (!tsearch(entry, &map->entries, by_range)) {
		free(entry);
		return;
	}
	map->own_bytes += bytes_for(length);
	*map->all_bytes += bytes_for(length);
}

static void forget(struct perf_map *map)
{
	tdestroy(map->entries, free);
	*map->all_bytes -= map->own_bytes;
	*map = (struct perf_map){ .fd = map->fd,
				  .all_bytes = map->all_bytes,
				  .told_of_limit = map->told_of_limit };
}

/* Takes the whole lines of the next block. Returns false if there are none yet. */
static bool read_block(struct perf_map *map)
{
	char block[BLOCK_SIZE];
	ssize_t size = pread(map->fd, block, sizeof(block), map->read_to);
	const char *last = size > 0 ? memrchr(block, '\n', (size_t)size) : NULL;
	size_t used = last ? (size_t)(last + 1 - block) : sizeof(block);

	if (!last && size < (ssize_t)sizeof(block))
		return false;
	map->read_to += (off_t)used;
	map->tail_size = min_u64(used, sizeof(map->tail));
	memcpy(map->tail, block + used - map->tail_size, map->tail_size);
	for (char *line = block, *end; (end = memchr(line, '\n', used - (size_t)(line - block)));
	     line = end + 1) {
		*end = '\0';
		if (!map->in_long_line)
			add_line(map, line);
		map->in_long_line = false;
	}
	map->in_long_line = !last;
	return true;
}

void perf_map_refresh(struct perf_map *map)
{
	char tail[sizeof(map->tail)];
	off_t until;

	if (pread(map->fd, tail, map->tail_size, map->read_to - (off_t)map->tail_size) !=
		    (ssize_t)map->tail_size ||
	    memcmp(tail, map->tail, map->tail_size) != 0)
		forget(map);
	until = (off_t)min_u64((u64)map->read_to + MOST_PER_REFRESH, LONGEST_FILE);
	while (map->read_to < until && read_block(map))
		;
	if (map->read_to >= LONGEST_FILE)
		tell_of_limit(map);
}

const char *perf_map_find(const struct perf_map *map, u64 address)
{
	struct jitted *const *found =
		tfind(&(struct jitted){ address, address + 1 }, &map->entries, by_range);

	return found ? (*found)->name : NULL;
}

void perf_map_close(struct perf_map *map)
{
	if (!map)
		return;
	forget(map);
	close(map->fd);
	free(map);
}
