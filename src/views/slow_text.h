/* SPDX-License-Identifier: MIT */
/* Slow calls in words: the log's lines, the list of the slowest, and the rows of mean budgets. */
#pragma once

#include "records/view.h"

struct slow_text {
	char limit[32];	    /* the value of --slow */
	bool of_syscalls;   /* the calls are system calls */
	bool of_turns;	    /* and requests and calls to peers */
	struct vec slowest; /* the entries of their list */
	struct vec names;   /* each with its two budgets */
};

void slow_describe(const struct record *record, FILE *line);
int slow_text_put(const struct presenter_context *context, const struct record *record);
void slow_text_release(void *state);
