/* SPDX-License-Identifier: MIT */
/* What the makers and readers of `stall` records share. */
#pragma once

#include "records/slow.h"

/* The largest part of a stall. */
struct stall_part {
	enum call_part part;
	double percent;
};

struct stall_part stall_largest_part(const struct record *stall);

#define STALL_DETAILS_SIZE 512

/* "asleep on locks, in futex, under the function rotate_logs", or less. Returns @out. */
char *stall_details(char out[STALL_DETAILS_SIZE], const struct record *stall);
