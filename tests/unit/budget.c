// SPDX-License-Identifier: MIT
/* The rules for a sleep's kind and for throttling, on made-up readings. */
#include "account/budget.h"

#include <stdio.h>
#include <sys/syscall.h>

#include "stats/call_class.h"
#include "stats/wakers.h"
#include "unit.h"

static u32 reason_of(struct sleep_facts facts)
{
	facts.abi = OWN_ABI;
	return sleep_kind_of(&facts, call_class_of(call_classes(), &facts)) &
	       (KIND_REASON_MASK | KIND_IDLE);
}

#define assert_reason(wanted, ...) \
	assert_int_equal(reason_of((struct sleep_facts){ __VA_ARGS__ }), wanted)

static void reads_and_writes_go_by_their_file(void **state)
{
	assert_reason(SLEEP_IO, .number = SYS_read, .file = FILE_CLIENT);
	assert_reason(SLEEP_IO | KIND_IDLE, .number = SYS_read, .file = FILE_INPUT);
	assert_reason(SLEEP_DISK, .number = SYS_read, .flags = FACT_UNINTERRUPTIBLE,
		      .file = FILE_STORAGE);
	assert_reason(SLEEP_IO, .number = SYS_write, .flags = FACT_UNINTERRUPTIBLE,
		      .file = FILE_CLIENT);
	assert_reason(SLEEP_IO, .number = SYS_write, .file = FILE_INPUT);
	assert_reason(SLEEP_IO | KIND_IDLE, .number = SYS_read, .file = FILE_EVENTS);
	assert_reason(SLEEP_DISK, .number = SYS_sendfile, .flags = FACT_IOWAIT,
		      .file = FILE_CLIENT);
}

static void a_file_system_that_sleeps_interruptibly_is_disk(void **state)
{
	assert_reason(SLEEP_DISK, .number = SYS_read, .file = FILE_FUSE);
	assert_reason(SLEEP_DISK, .number = SYS_write, .file = FILE_FUSE);
	assert_reason(SLEEP_DISK, .number = SYS_openat, .file = FILE_FUSE);
	assert_reason(SLEEP_DISK, .number = SYS_statx);
	assert_reason(SLEEP_DISK, .number = SYS_getdents64);
	assert_reason(SLEEP_OTHER, .number = SYS_openat, .file = FILE_INPUT); /* a FIFO */
	assert_reason(SLEEP_OTHER, .number = SYS_close); /* a socket that lingers */
}

static void the_state_can_overrule_the_call(void **state)
{
	assert_reason(SLEEP_FAULT, .number = -1, .flags = FACT_IOWAIT);
	assert_reason(SLEEP_STOPPED, .number = SYS_read, .flags = FACT_STOPPED);
	assert_reason(SLEEP_OTHER | KIND_IDLE, .number = -1, .flags = FACT_NO_USER);
	assert_reason(SLEEP_OTHER, .number = -1, .flags = FACT_NO_USER | FACT_UNINTERRUPTIBLE);
	assert_reason(SLEEP_POLL | KIND_IDLE, .number = SYS_io_uring_enter, .flags = FACT_IOWAIT);
	assert_reason(SLEEP_OTHER, .number = SYS_mmap, .flags = FACT_UNINTERRUPTIBLE);
	assert_reason(SLEEP_OTHER, .number = 99999);
}

static void a_kind_keeps_its_call(void **state)
{
	for (u32 abi = 0; abi < ABIS; abi++)
		for (u32 number = 0; number < 1U << KIND_NUMBER_BITS; number++)
			for (u32 x32 = 0; x32 <= X32_BIT; x32 += X32_BIT) {
				u32 kind =
					kind_of_call(abi, number | x32) | SLEEP_OTHER | KIND_IDLE;

				assert_int_equal(kind >> KIND_BITS, 0);
				assert_int_equal(kind_call(kind), subject_of(SUBJECT_SYSCALL + abi,
									     number | x32, 0));
			}
	assert_int_equal(kind_call(kind_of_call(ABI_ARM, 0xf0005)), 0);
	assert_int_equal(call_classes()->of[1][3], CLASS_READ); /* on i386 and on arm */
}

static void throttling_is_the_part_that_the_wait_overlaps(void **state)
{
	struct quota_reading open = { .total_ns = 100, .queue = 1, .throttled = true };
	struct quota_reading over = {
		.total_ns = 175, .began_ago = 80, .ended_ago = 5, .queue = 1
	};
	struct quota_reading elsewhere = { .total_ns = 900, .queue = 2 };
	struct quota_cursor cursor;

	quota_note(&cursor, &open, true);
	assert_int_equal(quota_take(&cursor, &over, 80), 75);
	assert_int_equal(quota_take(&cursor, &over, 80), 0);
	/* Another queue's total says nothing of this wait. */
	assert_int_equal(quota_take(&cursor, &elsewhere, 80), 0);
	quota_note(&cursor, &open, true);
	assert_int_equal(quota_take(&cursor, &elsewhere, 1), ~0ULL);
	/* The thread slept through some of it, or all. */
	quota_note(&cursor, &open, false);
	assert_int_equal(quota_take(&cursor, &over, 30), 25);
	quota_note(&cursor, &open, false);
	assert_int_equal(quota_take(&cursor, &over, 4), 0);
}

static void wakeups_past_the_limit_keep_their_time(void **state)
{
	struct ledger ledger = { 0 };
	const struct aggregate *wakeups = &ledger.aggregates[VIEW_WAKERS];
	const struct aggregate_entry *entry;
	u64 ns = 0, sleeps = 2 * (u64)MAX_WAKEUP_ENTRIES;

	for (u32 i = 0; i < sleeps; i++) {
		struct waker waker = { .tid = i, .context = WAKE_TASK };
		struct aggregate_key key = { .dimension = wake_dimension(SLEEP_IO, &waker) };
		char name[32];

		snprintf(name, sizeof(name), "socket:[%u]", i);
		assert_int_equal(ledger_add_wakeups(&ledger, key,
						    (u32)ledger_number_object(&ledger, name), 3, 1),
				 0);
	}
	vec_for_each(entry, &wakeups->entries)
		ns += entry_sums(entry, false)[SLEEP_BLOCKED_NS];
	assert_int_equal(ns, 3 * sleeps);
	assert_int_equal(wakeups->entries.count, MAX_WAKEUP_ENTRIES + 1);
	assert_string_equal(
		ledger_object(&ledger, (u32)ledger_number_object(&ledger, "socket:[7]")),
		"socket:[7]");
	assert_string_equal(ledger_object(&ledger, (u32)ledger_number_object(&ledger, "new")),
			    OTHER_OBJECTS);
	ledger_clear(&ledger);
}

static void an_interrupt_inside_a_timer_is_no_timer(void **state)
{
	struct timer_callbacks timers = { .running[WAKE_SOFTIRQ] = true };

	assert_int_equal(wake_context_of(&timers, WAKE_SOFTIRQ, 7), WAKE_TIMER);
	assert_int_equal(wake_context_of(&timers, WAKE_IRQ, 7), WAKE_IRQ);
	assert_int_equal(wake_context_of(&timers, WAKE_TASK, 7), WAKE_TASK);
	assert_int_equal(wake_context_of(&timers, WAKE_TASK, 0), WAKE_IRQ);
}

UNIT_MAIN(cmocka_unit_test(a_file_system_that_sleeps_interruptibly_is_disk),
	  cmocka_unit_test(reads_and_writes_go_by_their_file),
	  cmocka_unit_test(the_state_can_overrule_the_call),
	  cmocka_unit_test(a_kind_keeps_its_call),
	  cmocka_unit_test(throttling_is_the_part_that_the_wait_overlaps),
	  cmocka_unit_test(wakeups_past_the_limit_keep_their_time),
	  cmocka_unit_test(an_interrupt_inside_a_timer_is_no_timer))
