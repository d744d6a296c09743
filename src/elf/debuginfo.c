// SPDX-License-Identifier: MIT
#include "elf/debuginfo.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <lzma.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "util/text.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define LONGEST_BUILD_ID 64
#define LARGEST_SUMMED (1ULL << 32)
#define LARGEST_MINIDEBUG (256U << 20) /* packed or unpacked */
#define XZ_MEMORY (128U << 20)	       /* xz -9 needs 65 MiB to unpack */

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

/*
 * Opens @path if it is the debug file of @object: first as a member sees that path, and then as
 * procstat does. The build id must match, or without one the @checksum, because symbols from
 * another build would put probes in the middle of instructions.
 */
static struct object *try_path(const struct object *object, int proc, const char *path,
			       const u32 *checksum)
{
	const void *id;
	bool has_id = dwelf_elf_gnu_build_id(object->elf, &id) > 0;

	for (int pid = object->pid, tries = pid ? 2 : 1; tries--; pid = 0) {
		int fd = open_as_seen_by(proc, pid, path);
		struct object *debug;
		GElf_Shdr header;

		if (fd < 0 || object_open(fd, path, &debug, NULL))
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

/* Unpacks the xz stream in @section into @fd. Returns NULL, or why it could not. */
static const char *unpack(const struct object *object, const GElf_Shdr *section, int fd)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY, 0);
	const char *problem = NULL;
	u8 in[1 << 16], out[1 << 16];

	while (status == LZMA_OK && !problem) {
		size_t size;

		if (!stream.avail_in) {
			ssize_t got = pread(object->fd, in,
					    min_u64(sizeof(in), section->sh_size - stream.total_in),
					    (off_t)(section->sh_offset + stream.total_in));

			stream.next_in = in;
			stream.avail_in = got > 0 ? (size_t)got : 0;
		}
		stream.next_out = out;
		stream.avail_out = sizeof(out);
		status = lzma_code(&stream, LZMA_RUN);
		size = sizeof(out) - stream.avail_out;
		if (stream.total_out > LARGEST_MINIDEBUG || section->sh_size > LARGEST_MINIDEBUG ||
		    status == LZMA_MEMLIMIT_ERROR)
			problem =
				"it is past the limit of 256 MiB, or needs over 128 MiB to unpack";
		else if (write(fd, out, size) != (ssize_t)size)
			problem = "there is no room to unpack it";
	}
	lzma_end(&stream);
	return problem || status == LZMA_STREAM_END ? problem : "it is damaged";
}

struct object *object_open_minidebug(const struct object *object)
{
	struct object *debug;
	GElf_Shdr section;
	const char *problem;
	int fd;

	if (!object_find_section(object, ".gnu_debugdata", &section))
		return NULL;
	fd = memfd_create("minidebuginfo", MFD_CLOEXEC);
	problem = fd < 0 ? strerror(errno) : unpack(object, &section, fd);
	if (!problem && !object_open(fd, object->path, &debug, NULL))
		return debug;
	if (problem && fd >= 0)
		close(fd);
	notice("the MiniDebugInfo of %s is not used: %s", object->path,
	       problem ? problem : "it holds no ELF file for this machine");
	return NULL;
}
