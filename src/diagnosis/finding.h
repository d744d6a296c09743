/* SPDX-License-Identifier: MIT */
/* A cause of slowness, as a rule has weighed it. */
#pragma once

#include "diagnosis/evidence.h"

/*
 * A rule NAME is find_NAME() in rules.c and say_NAME() in wording.c, or in another *_rules.c
 * and *_wording.c. Of two findings with one weight, the earlier comes first. The rule of
 * BAR_ASKED is last.
 */
// clang-format off
#define FOR_EACH_RULE(DO) \
	DO(queue) DO(peer) DO(parked) DO(sleep) DO(serial) DO(stall) DO(gc) \
	DO(memory_limit) DO(io_limit) DO(hung) DO(stopped) DO(throttled) DO(cpu_contention) DO(steal) \
	DO(interrupts) DO(memory) DO(page_faults) DO(lock) DO(disk) DO(io) DO(kernel) DO(spawns) \
	DO(cpu_user) DO(cpu_system) DO(slow_calls)
// clang-format on

#define RULE_ID(name) RULE_##name,
enum rule {
	FOR_EACH_RULE(RULE_ID) RULES
};

/* How heavy a finding must be to be reported. delay.h and ranking.c have the figures. */
enum bar {
	BAR_DELAY,    /* a large enough part of both the timeframe and the time that was not idle */
	BAR_RUNNING,  /* more than that, because running is what a program is for */
	BAR_STUCK,    /* a part of the timeframe, however busy the other threads are */
	BAR_JUDGED,   /* only a least length, because the rule has judged the rest */
	BAR_REQUESTS, /* likewise, because the rule has judged its share of the requests */
	BAR_ASKED,    /* any weight: the user asked for it, so it displaces a heavier finding */
};

/* The options of procstat that can show more about a finding. */
enum {
	TRY_DOWNSTREAM = 1 << 0,
	TRY_WAKERS = 1 << 1,
	TRY_BLAME = 1 << 2,
	TRY_PROFILE = 1 << 3,
	TRY_THREADS = 1 << 4,
	TRY_SYSCALLS = 1 << 5,
	TRY_TREE = 1 << 6,
	TRY_ARGS = 1 << 7,
};

/* A finding with a higher lead comes first, whatever its weight. */
enum lead {
	LEADS_BY_WEIGHT,
	LEADS_AS_SERIAL, /* a large part of a command's wall time */
	LEADS_AS_PEER,	 /* the largest part of the requests after their queue */
	LEADS_AS_QUEUE,	 /* the largest part of the requests */
	LEADS_AS_PATH,	 /* what --downstream asks for */
};

struct finding {
	u64 ns; /* its weight, which is 0 if the rule found nothing */
	unsigned int options;
	const char *command; /* another program's, for when no option is left; or NULL */
	enum bar bar;
	union { /* where most of the weight is, for the rules that tell this apart */
		enum budget_item item;
		enum interrupt_kind interrupt;
		enum call_part part;
		const struct service *service;
	};
	unsigned int items; /* a bit for each budget item that its weight is from */
	enum owned owned;
	enum lead lead;
	const char *cause; /* the rule's name, unless the rule sets another */
	enum rule rule;
};
