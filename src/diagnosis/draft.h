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
	struct owner owner;
	const char *weight; /* the finding's, in words */
	char *text;	    /* has room for FINDING_SIZE bytes */
};

#define FINDING_SIZE 1024

/* Appends to the text. */
PRINTF_LIKE(2, 3) void say(const struct draft *draft, const char *format, ...);

/* Names the threads that the finding is about: "app[7]'s threads", or "threads" if several have
 * them. */
void say_threads(const struct draft *draft, bool begins_sentence);

/* Ends a sentence with the finding's share of the busy time, and says who had most of it. */
void say_share(const struct draft *draft);

/* Names the profile's heaviest function for @item, whose time the sentence calls @what. */
void say_code(const struct draft *draft, enum budget_item item, const char *what);

/* Names what threads slept on for @item, who woke them, and their code, where the run knows. */
void say_sleep_details(const struct draft *draft, enum budget_item item);
