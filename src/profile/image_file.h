/* SPDX-License-Identifier: MIT */
/* The reader's job of finding the file behind a mapping, and making its extract. */
#pragma once

#include <sys/stat.h>

#include "profile/lineage.h"
#include "target/reader.h"
#include "target/mappings.h"

#define VDSO_PATH "[vdso]"
#define IMAGE_UNCHANGED 1

struct image_request {
	struct lineage lineage;
	struct stat known; /* of the file when it was last read, or zeros */
	struct mapping mapping;
};

/* Replies with an extract, or returns IMAGE_UNCHANGED, -ENOENT, -ENOEXEC or -ENOMEM. */
reader_job image_file_read;
