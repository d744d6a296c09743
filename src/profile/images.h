/* SPDX-License-Identifier: MIT */
/*
 * The executables and libraries that samples have fallen in. All processes share one copy of each.
 * An image is in memory alone, and holds no file open.
 */
#pragma once

#include "profile/extract.h"
#include "profile/spaces.h"

#define MAX_IMAGES 256 /* past this, the one that was used longest ago is dropped */

/* Both are on the kernel's clock. */
struct sample_time {
	u64 taken;
	u64 read; /* when procstat began on the samples that this one is among */
};

struct image {
	char *block;
	const struct extract *extract; /* the end of the block */
	struct object *object;	       /* the extract's ELF file, with .eh_frame read */
	Dwarf *dwarf;		       /* for its .debug_frame, or NULL */
	u64 serial;		       /* no other image of the run has it */
	u64 file;		       /* as in struct region */
	u64 used;
	u64 written; /* when the file was last written, on the kernel's clock; 0 if long ago */
	u64 checked; /* when it was last seen to be as the extract has it */
};

/* All zeros is an empty set. */
struct images {
	struct map by_file;
	u64 clock;
};

/*
 * Sets @image to that of a region of @space, or to NULL if the ELF file that was there at the
 * sample's @time cannot be read. The image lasts until the next call. Returns 0 or -ENOMEM.
 */
int images_find_or_load(struct images *images, const struct spaces *spaces,
			const struct space *space, struct region *region, struct sample_time time,
			const struct image **image);

void images_clear(struct images *images);

/* The function that holds @address, or NULL. Sets @name to its symbol. */
const struct extract_function *image_function_at(const struct image *image, u64 address,
						 const char **name);

/* If one of the extract's calls ends at @offset in the file: the distance to its target. Or 0. */
s64 image_call_ending_at(const struct image *image, u64 offset);
