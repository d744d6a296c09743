/* SPDX-License-Identifier: MIT */
/* Reading a saved run's records, twice over. */
#ifndef REPLAY_READER_H
#define REPLAY_READER_H

#include "records/view.h"
#include "replay/decode.h"
#include "util/error.h"

/* Set the first three, and zero the rest. */
#define A_SAVED_RUN "give a file that procstat -o FILE.jsonl wrote"

struct reader {
	const char *name; /* for messages */
	int fd;
	const struct view *const *views; /* whose types it knows */

	FILE *text;
	FILE *copy; /* of a pipe, for the second time */
	off_t origin;
	char *line;
	size_t room;
	u64 line_number;
	bool finished; /* the line has its end */
	json_t *object;
	struct decoded decoded;
};

/* These return a negative errno with @error filled: -EINVAL if the file is at fault. */

/* Goes to the first line. */
int reader_rewind(struct reader *reader, struct error *error);

/*
 * Leaves the next record of a known type in `object` and `decoded`, and returns 1. Returns 0 at the
 * end of the file, or at a last line that was not written in full.
 */
int reader_next(struct reader *reader, struct error *error);

/* Says that the latest line is at fault. */
PRINTF_LIKE(4, 5)
int reader_refuse(const struct reader *reader, struct error *error, const char *remedy,
		  const char *cause, ...);

/* It leaves `fd` open. */
void reader_release(struct reader *reader);

#endif
