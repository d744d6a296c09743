// SPDX-License-Identifier: MIT
/* Finding a separate debug file where gdb would: by build id, and then by debug link. */
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "symbols/symtab.h"
#include "util/text.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define LONGEST_BUILD_ID 64
#define LARGEST_SUMMED (1ULL << 32)

static bool has_checksum(const struct object *object, u32 wanted)
{
	u8 block[1 << 16];
	unsigned long sum = 0;
	ssize_t size;

	for (u64 at = 0;
	     at < LARGEST_SUMMED && (size = pread(object->fd, block, sizeof(block), (off_t)at)) > 0;
	     at += (u64)size)
		sum = crc32(sum, block, (unsigned int)size);
	return sum == wanted;
}

/* A file from another build would put probes in the middle of instructions. */
static struct object *try_path(const struct object *object, int proc, const char *path,
			       const u32 *checksum)
{
	const void *id;
	bool has_id = dwelf_elf_gnu_build_id(object->elf, &id) > 0;

	for (int pid = object->pid, tries = pid ? 2 : 1; tries--; pid = 0) {
		int fd = open_as_seen_by(proc, pid, path);
		struct object *debug;
		struct error unused;
		GElf_Shdr header;

		if (fd < 0 || object_open(fd, path, &debug, &unused))
			continue;
		if (object_section(debug, NULL, SHT_SYMTAB, &header) &&
		    (has_id ? object_same_build(object, debug) :
			      checksum && has_checksum(debug, *checksum)))
			return debug;
		object_free(debug);
	}
	return NULL;
}

static struct object *by_build_id(const struct object *object, int proc)
{
	char path[PATH_MAX], *end = stpcpy(path, DEBUG_ROOT "/.build-id/");
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(object->elf, &id);

	if (size < 2 || size > LONGEST_BUILD_ID)
		return NULL;
	for (ssize_t i = 0; i < size; i++)
		end += sprintf(end, i ? "%02x" : "%02x/", ((const u8 *)id)[i]);
	stpcpy(end, ".debug");
	return try_path(object, proc, path, NULL);
}

struct object *object_open_debug(const struct object *object, int proc)
{
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_ROOT, "" } };
	int directory = (int)(text_basename(object->path) - object->path);
	struct object *debug = by_build_id(object, proc);
	GElf_Word checksum;
	const char *link = debug ? NULL : dwelf_elf_gnu_debuglink(object->elf, &checksum);

	for (size_t i = 0; link && !debug && i < ARRAY_SIZE(places); i++) {
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s%.*s%s%s", places[i][0], directory, object->path,
			 places[i][1], text_basename(link));
		debug = try_path(object, proc, path, &checksum);
	}
	return debug;
}
