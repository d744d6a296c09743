// SPDX-License-Identifier: MIT
#include "profile/perf_map_file.h"

#include <unistd.h>

#include "elf/object.h"
#include "target/proc.h"
#include "util/duration.h"
#include "util/file.h"

#define MOST_PER_READ (16 << 20) /* so that a huge file cannot stall the run */
#define STATUS_SIZE 16384
#define CLOCK_SLACK_S 2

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

static int open_through(int proc, int pid, long own_pid, struct stat *file)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/tmp/perf-%ld.map", own_pid);
	fd = open_as_seen_by(proc, pid, path);
	if (fd < 0 || !fstat(fd, file))
		return fd;
	close(fd);
	return -1;
}

/* Opens the map of a live process, and sets @own_pid. */
static int open_own(int proc, int pid, long *own_pid, struct stat *file)
{
	char status[STATUS_SIZE];
	int fd;

	if (file_read(proc, status, sizeof(status), "%d/status", pid) <= 0)
		return -1;
	*own_pid = last_number(status, "\nNSpid:");
	if (*own_pid <= 0)
		*own_pid = pid;
	fd = open_through(proc, pid, *own_pid, file);
	if (fd < 0 || ((!file->st_uid || file->st_uid == last_number(status, "\nUid:")) &&
		       !is_older_than(file, proc, pid)))
		return fd;
	close(fd);
	return -1;
}

static bool is_same_file(const struct perf_map_position *position, const struct stat *file)
{
	return position->device == file->st_dev && position->inode == file->st_ino;
}

/* The last samples of a process are unwound after it has ended, and need its last lines. */
static int open_known(int proc, const struct perf_map_request *request, struct stat *file)
{
	for (const int *pid = request->lineage.pids; request->position.inode && *pid++;) {
		int fd = open_through(proc, *pid, request->position.own_pid, file);

		if (fd >= 0 && is_same_file(&request->position, file))
			return fd;
		if (fd >= 0)
			close(fd);
	}
	return -1;
}

static bool has_same_tail(const struct perf_map_position *position, int fd)
{
	char tail[sizeof(position->tail)];
	size_t size = position->tail_size;

	return pread(fd, tail, size, position->read_to - (off_t)size) == (ssize_t)size &&
	       !memcmp(tail, position->tail, size);
}

int perf_map_file_read(int proc, const void *opaque, FILE *out)
{
	const struct perf_map_request *request = opaque;
	struct perf_map_position position = request->position;
	char block[BUFSIZ];
	struct stat file;
	int fd = open_own(proc, request->lineage.pids[0], &position.own_pid, &file);
	ssize_t size;

	if (fd < 0)
		fd = open_known(proc, request, &file);
	if (fd < 0)
		return -ENOENT;
	if (!is_same_file(&position, &file) || !has_same_tail(&position, fd))
		position = (struct perf_map_position){ position.own_pid, file.st_dev, file.st_ino };
	fwrite(&position, sizeof(position), 1, out);
	for (off_t at = position.read_to;
	     at < position.read_to + MOST_PER_READ && position.read_to < LONGEST_PERF_MAP &&
	     (size = pread(fd, block, sizeof(block), at)) > 0;
	     at += size)
		fwrite(block, 1, (size_t)size, out);
	close(fd);
	return 0;
}
