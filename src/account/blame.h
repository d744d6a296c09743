/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The rules that share a wait out among those who held the CPU. Each CPU has a history of turns,
 * and a wait is laid back over it from its newest end, so the shares always add up to the wait.
 */
#ifndef ACCOUNT_BLAME_H
#define ACCOUNT_BLAME_H

#include "account/types.h"

#define HISTORY_TURNS 4096 /* a power of two */
#define MERGE_REACH 4

/* A process that held a CPU. The idle task's identity is all zeros. */
struct holder {
	struct identity who;
	union comm comm;
};

struct turn {
	struct holder holder;
	u64 ns;
};

/*
 * Until a member begins to wait, the order of turns does not matter, and a holder's are merged. Two
 * others can then trade the CPU any number of times in two entries.
 */
struct history {
	u64 head;  /* how many turns there have been */
	u64 seal;  /* turns before this one take no more time, unless they are the newest */
	u64 since; /* when the open turn began, or 0 */
	struct holder current;
	struct turn turns[HISTORY_TURNS];
};

BPF_HOST_INLINE bool same_holder(const struct holder *a, const struct holder *b)
{
	return a->who.tgid == b->who.tgid && a->who.birth == b->who.birth;
}

BPF_HOST_INLINE struct turn *history_turn(struct history *history, u64 index)
{
	return &history->turns[index & (HISTORY_TURNS - 1)];
}

/* Ends the open turn. The caller then sets the next one's holder. */
BPF_HOST_INLINE void history_close(struct history *history, u64 now)
{
	const struct holder *holder = &history->current;
	u64 ns = history->since ? sat_sub(now, history->since) : 0, head = history->head;
	struct turn *turn;

	history->since = now;
	for (u64 back = 1; back <= MERGE_REACH && back <= head; back++) {
		turn = history_turn(history, head - back);
		if (back > 1 && head - back < history->seal)
			break;
		if (same_holder(&turn->holder, holder)) {
			turn->holder.comm = holder->comm;
			turn->ns += ns;
			return;
		}
	}
	*history_turn(history, head) = (struct turn){ *holder, ns };
	history->head = head + 1;
}

/* Notes that a member waits from now on. Returns the turn that its wait begins in. */
BPF_HOST_INLINE u64 history_seal(struct history *history)
{
	u64 head = history->head;
	bool continues =
		head && same_holder(&history_turn(history, head - 1)->holder, &history->current);

	history->seal = head - continues;
	return head - continues;
}

/* What is left of a wait that is being shared out. */
struct blame_walk {
	u64 ns;
	u64 first; /* the turn that it began in, or 0 if that is not known */
	u64 next;  /* the turn that was last given a share */
	u64 alone; /* the waiter's tgid if its process has had no other thread, or 0 */
};

/* The turn in which a wait began takes all that is left, which absorbs the skew between clocks. */
BPF_HOST_INLINE u64 blame_share(struct blame_walk *walk, const struct holder *holder, u64 held_ns)
{
	u64 share =
		walk->first && walk->next <= walk->first ? walk->ns : min_u64(walk->ns, held_ns);

	/* A walk from another CPU can meet turns that the waiter has had since it began. */
	if (walk->alone && holder->who.tgid == walk->alone)
		return 0;
	walk->ns -= share;
	return share;
}

/* Begins a walk, and returns the share of the open turn's holder. */
BPF_HOST_INLINE u64 blame_begin(struct blame_walk *walk, const struct history *history, u64 now)
{
	walk->next = history->head;
	return history->since ? blame_share(walk, &history->current, sat_sub(now, history->since)) :
				0;
}

/* The next turn that has a share, or NULL. What is then left of the wait is nobody's known. */
BPF_HOST_INLINE const struct turn *blame_next(struct blame_walk *walk, struct history *history,
					      u64 *share)
{
	const struct turn *turn;

	if (!walk->ns || !walk->next || history->head - walk->next >= HISTORY_TURNS - 1)
		return 0;
	turn = history_turn(history, --walk->next);
	*share = blame_share(walk, &turn->holder, turn->ns);
	return turn;
}

#endif
