// SPDX-License-Identifier: MIT
/* Takes the input for a JIT's perf map, which is written in two parts and then written over. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "profile/perf_map.h"

static struct reader reader = { .in_process = true };

static void write_and_read(struct perf_map *map, int fd, const u8 *data, size_t size, off_t at)
{
	if (pwrite(fd, data, size, at) != (ssize_t)size)
		abort();
	perf_map_refresh(map, &reader, (struct lineage){ { getpid() } });
	for (u64 address = 0; address < 0x2000; address += 0x101) {
		const char *name = perf_map_find(map, address);

		if (name && strchr(name, '\n'))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	size_t bytes = 0, half = size / 2;
	struct perf_map *map = perf_map_new(&bytes);
	char path[32];
	int fd;

	if (!reader.proc)
		reader.proc = open("/proc", O_RDONLY | O_DIRECTORY);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
	write_and_read(map, fd, data, half, 0);
	write_and_read(map, fd, data + half, size - half, (off_t)half);
	write_and_read(map, fd, data + half, size - half, 0);
	perf_map_free(map);
	unlink(path);
	close(fd);
	if (bytes)
		abort();
	return 0;
}
