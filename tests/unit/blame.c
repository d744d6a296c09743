// SPDX-License-Identifier: MIT
/* The history of a CPU, against a plain count of who ran during each made-up wait. */
#include <string.h>

#include "account/blame.h"
#include "unit.h"

#define HOLDERS 7
#define WAITERS 3

struct waiter {
	u64 since; /* 0 if it is not waiting */
	u64 first;
	u64 truth[HOLDERS];
};

static struct history history;
static struct waiter waiters[WAITERS];
static u64 now;

static void pass(u64 ns)
{
	now += ns;
	for (int i = 0; i < WAITERS; i++)
		waiters[i].truth[history.current.who.tgid] += waiters[i].since ? ns : 0;
}

static void switch_to(u32 holder)
{
	history_close(&history, now);
	history.current.who.tgid = holder;
}

static void begin(struct waiter *waiter)
{
	*waiter = (struct waiter){ now, history_seal(&history) };
}

/* Returns what could be laid on nobody. */
static u64 settle(const struct waiter *waiter, u64 shares[HOLDERS])
{
	struct blame_walk walk = { now - waiter->since, waiter->first };
	const struct holding *holding;
	u64 ns;

	memset(shares, 0, HOLDERS * sizeof(*shares));
	shares[history.current.who.tgid] = blame_begin(&walk, &history, &history.current, now);
	while ((holding = blame_next(&walk, &history, &ns)))
		shares[holding->holder.who.tgid] += ns;
	return walk.ns;
}

static int start(void **state)
{
	memset(&history, 0, sizeof(history));
	memset(waiters, 0, sizeof(waiters));
	history.since = now = 1;
	for (u32 holder = 1; holder < 3; holder++, pass(1))
		switch_to(holder);
	return 0;
}

static void overlapping_waits_get_exact_shares(void **state)
{
	for (int step = 0; step < 100000; step++) {
		struct waiter *waiter = &waiters[random_below(WAITERS)];
		u64 shares[HOLDERS];

		pass(1 + random_below(1000));
		if (random_below(8)) {
			switch_to((u32)random_below(HOLDERS));
		} else if (!waiter->since) {
			begin(waiter);
		} else {
			assert_int_equal(settle(waiter, shares), 0);
			assert_memory_equal(shares, waiter->truth, sizeof(shares));
			waiter->since = 0;
		}
	}
}

static void a_few_holders_never_fill_the_history(void **state)
{
	u64 shares[HOLDERS];

	begin(&waiters[0]);
	for (u32 step = 0; step < 10 * HISTORY_SIZE; step++, pass(5))
		switch_to(step % MERGE_REACH);
	assert_int_equal(settle(&waiters[0], shares), 0);
	assert_memory_equal(shares, waiters[0].truth, sizeof(shares));
}

static void what_the_history_has_lost_is_laid_on_nobody(void **state)
{
	u64 shares[HOLDERS], unknown;

	begin(&waiters[0]);
	for (u32 step = 0; step < 2 * HISTORY_SIZE; step++, pass(5))
		switch_to(step % HOLDERS);
	unknown = settle(&waiters[0], shares);
	assert_in_range(unknown, 5 * HISTORY_SIZE - 10, 5 * HISTORY_SIZE + 10);
	for (int holder = 0; holder < HOLDERS; holder++)
		unknown += shares[holder];
	assert_int_equal(unknown, now - waiters[0].since);
}

/* Holder 3 gives the CPU back to holder 2 in a hidden switch, just before the wait begins. */
static void a_hidden_switch_does_not_pass_the_wait_to_the_next_holder(void **state)
{
	u64 shares[HOLDERS];

	switch_to(3);
	begin(&waiters[0]);
	now += 1000;
	history.current.who.tgid = 2; /* the next switch names the task that leaves */
	switch_to(4);
	now += 10;
	assert_int_equal(settle(&waiters[0], shares), 0);
	assert_memory_equal(shares, ((u64[HOLDERS]){ [2] = 1000, [4] = 10 }), sizeof(shares));
}

static void drawn_holders_get_their_due_over_many_waits(void **state)
{
	u64 drawn[HOLDERS] = { 0 }, truth[HOLDERS] = { 0 }, ns;

	for (int wait = 0; wait < 4000; wait++) {
		const struct holding *holding;
		struct blame_walk walk;
		int shares;

		begin(&waiters[0]);
		for (u32 turn = 0; turn < 60; turn++) {
			switch_to(1 + turn % 6);
			pass(turn % 6 ? 1000 : 5000);
		}
		walk = (struct blame_walk){ now - waiters[0].since, waiters[0].first };
		blame_draw_if_long(&walk, &history, (u32)random_below(1ULL << 32));
		ns = blame_begin(&walk, &history, &history.current, now);
		drawn[history.current.who.tgid] += ns;
		for (shares = !!ns; (holding = blame_next(&walk, &history, &ns)); shares += !!ns)
			drawn[holding->holder.who.tgid] += ns;
		assert_true(shares == 1 && !walk.ns);
		for (int holder = 0; holder < HOLDERS; holder++)
			truth[holder] += waiters[0].truth[holder];
	}
	for (int holder = 1; holder < HOLDERS; holder++)
		assert_in_range(drawn[holder], truth[holder] * 85 / 100, truth[holder] * 115 / 100);
}

UNIT_MAIN(cmocka_unit_test_setup(drawn_holders_get_their_due_over_many_waits, start),
	  cmocka_unit_test_setup(overlapping_waits_get_exact_shares, start),
	  cmocka_unit_test_setup(a_hidden_switch_does_not_pass_the_wait_to_the_next_holder, start),
	  cmocka_unit_test_setup(a_few_holders_never_fill_the_history, start),
	  cmocka_unit_test_setup(what_the_history_has_lost_is_laid_on_nobody, start))
