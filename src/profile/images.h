/* SPDX-License-Identifier: MIT */
/*
 * The executables and libraries that samples have fallen in. All processes share one copy of each.
 */
#pragma once

#include "profile/spaces.h"
#include "symbols/object.h"

#define MAX_IMAGES 256 /* past this, the one that was used longest ago is closed */

struct image {
	struct object *object; /* with its symbols and unwind tables read */
	u64 serial;	       /* no other image of the run has it */
	u64 file;	       /* as in struct region */
	u64 used;
};

/* All zeros is an empty set. */
struct images {
	struct map by_file;
	u64 clock;
};

/*
 * Sets @image to that of a region of @space, or to NULL if it has no readable ELF file. The image
 * lasts until the next call. Returns 0 or -ENOMEM.
 */
int images_need(struct images *images, const struct spaces *spaces, const struct space *space,
		struct region *region, const struct image **image);

void images_clear(struct images *images);
