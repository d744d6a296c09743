/* SPDX-License-Identifier: MIT */
/* What a function's machine code says about where it can be probed. */
#ifndef SYMBOLS_CODE_H
#define SYMBOLS_CODE_H

#include "symbols/symtab.h"

enum first_instruction {
	FIRST_STEPPED,	/* the kernel runs it out of line, which takes a second trap */
	FIRST_EMULATED, /* the kernel does what it would have done */
	FIRST_REFUSED,
};

enum first_instruction code_first_instruction(const struct object *object, u64 address);

/* Whether any bytes of its code read as a stack switch. It errs towards yes. */
bool code_may_switch_stacks(const struct object *object);

/* A USDT note that points at anything else is wrong. */
bool code_is_nop(const struct object *object, u64 address);

struct exit_site {
	u64 address;
	u64 flags;    /* bits for the probe's cookie */
	u64 target;   /* of a direct jump */
	bool certain; /* it leaves the function, whatever the stack is like */
};

/* All zeros is an empty one. */
struct exits {
	u64 entry;	   /* in Go, the instruction after the check for stack space */
	struct vec sites;  /* of struct exit_site: returns and tail calls */
	bool loops;	   /* it jumps back to its entry, which only a site can tell from a call */
	const char *doubt; /* if set, why there are none */
};

/* @go says that it keeps to Go's conventions. Returns 0 or -ENOMEM; the caller frees the sites. */
int code_find_exits(const struct object *object, u64 address, u64 size, bool go,
		    struct exits *exits);

#endif
