// SPDX-License-Identifier: MIT
#include "groups/resources.h"

#include <stdlib.h>
#include <unistd.h>

#include "util/duration.h"
#include "util/file.h"
#include "util/text.h"

#define IDLE_COLUMN 4 /* in /proc/stat; iowait is the next */
#define NAME_COLUMN 2 /* these two are in /proc/diskstats */
#define BUSY_MS_COLUMN 12

static struct word column(const char *line, int index)
{
	struct word word = { line };

	while (text_next_word(&word, " \n") && index--)
		;
	return word;
}

static u64 number_in(const char *line, int index)
{
	return strtoull(column(line, index).start, NULL, 10);
}

static u64 gain_over(u64 *seen, u64 now)
{
	u64 gain = sat_sub(now, *seen);

	*seen = now;
	return gain;
}

static u64 read_idle_ns(int proc)
{
	char text[256] = "";

	file_read(proc, text, sizeof(text), "stat");
	return (number_in(text, IDLE_COLUMN) + number_in(text, IDLE_COLUMN + 1)) *
	       (NS_PER_S / (u64)sysconf(_SC_CLK_TCK));
}

static u64 bytes_after(const char *meminfo, const char *label)
{
	const char *line = strstr(meminfo, label);

	return line ? number_in(line, 1) * 1024 : 0;
}

/* Returns the index of a disk, which is added if there is room, or MAX_DISKS. */
static u32 find_disk(struct resources *resources, const char *name)
{
	u32 at = 0;

	while (at < resources->disk_count && strcmp(resources->disks[at], name) != 0)
		at++;
	if (at == resources->disk_count && at < MAX_DISKS)
		stpcpy(resources->disks[resources->disk_count++], name);
	return at;
}

/* A partition follows its disk, and has the same major number. Some names only look like one's. */
static bool is_partition(const char *name, const char *disk)
{
	size_t length = strlen(disk);
	bool ends_in_digit = length && strchr("0123456789", disk[length - 1]);

	return length && text_starts(name, disk) && name[length] &&
	       strchr(ends_in_digit ? "p" : "0123456789", name[length]);
}

static void read_disks(struct resource_reader *reader, int proc, struct resources *resources)
{
	char line[512], name[DISK_NAME_SIZE], disk[DISK_NAME_SIZE] = "";
	FILE *file = file_open(proc, "diskstats");

	while (file && fgets(line, sizeof(line), file)) {
		struct word word = column(line, NAME_COLUMN);
		u64 busy_ns = number_in(line, BUSY_MS_COLUMN) * NS_PER_MS;
		u32 at;

		snprintf(name, sizeof(name), "%.*s", word.length, word.start);
		if (is_partition(name, disk))
			continue;
		stpcpy(disk, name);
		at = busy_ns ? find_disk(resources, name) : MAX_DISKS;
		if (at < MAX_DISKS)
			resources->latest.disk_busy_ns[at] =
				gain_over(&reader->seen.disk_busy_ns[at], busy_ns);
	}
	if (file)
		fclose(file);
}

void resources_read(struct resource_reader *reader, int proc, struct resources *resources)
{
	struct resource_figures *latest = &resources->latest, *total = &resources->total;
	char meminfo[256] = "";

	file_read(proc, meminfo, sizeof(meminfo), "meminfo");
	resources->cpus = (u64)sysconf(_SC_NPROCESSORS_ONLN);
	resources->memory_bytes = bytes_after(meminfo, "MemTotal:");
	*latest = (struct resource_figures){ gain_over(&reader->seen.idle_ns, read_idle_ns(proc)),
					     bytes_after(meminfo, "MemAvailable:") };
	read_disks(reader, proc, resources);
	if (!reader->has_read) {
		reader->has_read = true;
		total->available_bytes = UINT64_MAX;
		return;
	}
	total->idle_ns += latest->idle_ns;
	total->available_bytes = min_u64(total->available_bytes, latest->available_bytes);
	for (u32 at = 0; at < resources->disk_count; at++)
		total->disk_busy_ns[at] += latest->disk_busy_ns[at];
}
