/* SPDX-License-Identifier: MIT */
/* Reads the records of a saved run. It can read them a second time, even from a pipe. */
#pragma once

#include "records/view.h"
#include "replay/decode.h"
#include "util/error.h"

/* The remedy for input that is not a saved run. */
#define A_SAVED_RUN "give a file that procstat -o FILE.jsonl wrote"

/* Set the first three members, and zero the rest. */
struct reader {
	const char *name; /* for messages */
	FILE *text;
	const struct view *const *views; /* records of other views' types are skipped */

	FILE *copy;   /* if `text` cannot seek, a temporary copy for the second pass */
	off_t origin; /* where `text` was at first; negative if it cannot seek */
	char *line;
	u64 line_number;
	bool finished; /* the line ended in a newline, and not at the end of the file */
	json_t *object;
	struct decoded decoded;
};

/* On failure these fill @error and return a negative errno: -EINVAL if the file is at fault. */

/* Goes to the first line. Call it before each pass. */
int reader_rewind(struct reader *reader, struct error *error);

/*
 * Leaves the next record of a known type in `object` and `decoded`, and returns 1. Returns 0 at the
 * end of the file, or at a last line that was not written in full.
 */
int reader_next(struct reader *reader, struct error *error);

/* Fills @error with a complaint about the line that was read last, and returns -EINVAL. */
PRINTF_LIKE(4, 5)
int reader_refuse(const struct reader *reader, struct error *error, const char *remedy,
		  const char *cause, ...);

/* Frees what the reader holds, and closes `text`. */
void reader_release(struct reader *reader);
