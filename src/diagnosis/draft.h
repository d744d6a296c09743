/* SPDX-License-Identifier: MIT */
/* A finding's text while it is being written. */
#pragma once

#include "diagnosis/finding.h"
#include "util/duration.h"

/* A length of time in words, which lasts until the end of the enclosing block. */
#define LENGTH(ns) duration_format((char[DURATION_SIZE]){ 0 }, ns)

struct draft {
	const struct evidence *evidence;
	const struct finding *finding;
	const char *weight; /* the finding's, in words */
	char *text;	    /* has room for FINDING_SIZE bytes */
};

#define FINDING_SIZE 1024

/* Appends to the text. */
PRINTF_LIKE(2, 3) void say(const struct draft *draft, const char *format, ...);
