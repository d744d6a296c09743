// SPDX-License-Identifier: MIT
#include "target/pages.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* The bits of an entry in /proc/PID/pagemap. */
#define PRESENT (1ULL << 63)
#define SWAPPED (1ULL << 62)
#define WRITE_PROTECTED (1ULL << 57) /* userfaultfd's mark on an empty page reads as swapped */

u64 pages_touched(int proc, int tid, u64 start, u32 size, u32 count)
{
	u64 page_size = (u64)getpagesize(), first = start / page_size, touched = 0;
	u64 pages = (start + (u64)size * count - 1) / page_size + 1 - first, entries[64] = { 0 };
	char path[32];
	ssize_t got;
	int fd;

	snprintf(path, sizeof(path), "%d/pagemap", tid);
	fd = openat(proc, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	got = pread(fd, entries, min_u64(pages * sizeof(*entries), sizeof(entries)),
		    (off_t)(first * sizeof(*entries)));
	close(fd);
	for (u32 i = 0; got > 0 && i < count; i++) {
		u64 entry = entries[(start + (u64)size * i) / page_size - first];

		if (entry & PRESENT || (entry & (SWAPPED | WRITE_PROTECTED)) == SWAPPED)
			touched |= 1ULL << i;
	}
	return touched;
}
