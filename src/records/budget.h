/* SPDX-License-Identifier: MIT */
/* Divides thread time into items, from `budget` and `sleep` records, for tables and charts. */
#pragma once

#include "records/record.h"

/* No two items overlap, and together they are the whole of the thread time. */
enum budget_item {
	ITEM_USER,
	ITEM_SYSTEM,
	ITEM_RECLAIM, /* on a CPU; it is not in ITEM_SYSTEM */
	ITEM_ONCPU,   /* where the back end cannot tell user from system time */
	ITEM_STEAL,
	ITEM_WAIT, /* without the throttled part */
	ITEM_THROTTLED,
	ITEM_LOCK,
	ITEM_DISK,
	ITEM_FAULT,
	ITEM_IO,
	ITEM_STOPPED,
	ITEM_MEMORY,
	ITEM_OTHER,
	/* The items from here on are not known to hold the target up. */
	ITEM_PEER,   /* waiting for the answer to a call, which may be a long poll */
	ITEM_ASLEEP, /* where the back end cannot tell the reason */
	ITEM_PARKED, /* in a futex or on a semaphore, but not known to be waiting for a mutex */
	ITEM_IDLE,
	ITEMS,
};

/* Sets of items. */
#define ITEM_BIT(item) (1U << (item))
#define RUNNING_ITEMS (ITEM_BIT(ITEM_USER) | ITEM_BIT(ITEM_SYSTEM) | ITEM_BIT(ITEM_ONCPU))
#define DISK_ITEMS (ITEM_BIT(ITEM_DISK) | ITEM_BIT(ITEM_FAULT))
#define MEMORY_ITEMS (ITEM_BIT(ITEM_RECLAIM) | ITEM_BIT(ITEM_MEMORY))
/* The time that is lost for want of what a machine's processes share. */
#define LOST_ITEMS                                                                            \
	(ITEM_BIT(ITEM_STEAL) | ITEM_BIT(ITEM_WAIT) | ITEM_BIT(ITEM_THROTTLED) | DISK_ITEMS | \
	 MEMORY_ITEMS)

/* Each item's name, as one word. Those of sleeps are their reasons. */
extern const char *const item_names[ITEMS];

/* All zeros is an empty budget. */
struct budget {
	u64 thread_ns;
	u64 ns[ITEMS];
};

/* Adds @record if it is a `budget` or a `sleep` record, and returns whether it was. */
bool budget_add(struct budget *budget, const struct record *record);

/* The budget in a `group` record, whose idle time has the parked time too. */
struct budget budget_of_group(const struct record *group);

u64 budget_sum(const struct budget *budget, unsigned int items);

/* The sum of the items before ITEM_PEER. */
u64 budget_busy_ns(const struct budget *budget);

/* The item that a record's `reason` stands for, if its time is not idle. */
enum budget_item record_item(const struct record *sleep);

/* The part of a `sleep` or `wakeup` record's time that was neither idle nor for a peer. */
u64 record_blocked_ns(const struct record *record);
