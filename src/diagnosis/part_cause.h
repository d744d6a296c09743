/* SPDX-License-Identifier: MIT */
/* The cause that each part of a call's or a request's time stands for. */
#pragma once

#include "records/slow.h"

struct part_cause {
	const char *part;
	const char *cause;
	unsigned int options; /* those that show more about it */
};

const struct part_cause *cause_of_part(enum call_part part);
