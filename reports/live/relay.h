/* SPDX-License-Identifier: MIT */
/*
 * Holds back what is written to the terminal while the screen is up. The relay is a process, so
 * that a command which outlives procstat can go on writing, however procstat ends.
 */
#pragma once

#define RELAY_HELD_MB 4 /* the relay keeps the latest output, up to this much */

struct relay {
	int input;   /* write to this. The caller closes it */
	int control; /* 0 if there is no relay */
};

/* The relay will write to @terminal. Returns 0 or a negative errno. */
int relay_start(struct relay *relay, int terminal);

/* Returns once the held output has been shown. Later output then goes straight on. */
void relay_release(struct relay *relay);
