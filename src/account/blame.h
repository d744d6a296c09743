/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The rules that share a wait out among the processes that held the CPU meanwhile. Each CPU has a
 * history of holdings. A wait is matched against that history from the newest holding backwards,
 * until all of it has been shared out, so the shares always add up to the wait.
 */
#pragma once

#include "account/types.h"

#define HISTORY_SIZE 4096 /* a power of two */
#define MERGE_REACH 4
#define MOST_SHARED_HOLDINGS 32

/* A process that held a CPU. The idle task's identity is all zeros. */
struct holder {
	struct identity who;
	union comm comm;
};

/* A stretch of time for which one process held a CPU. */
struct holding {
	struct holder holder;
	u64 ns;
};

/*
 * One CPU's holdings, in a ring. Their order matters only across the start of a wait. Otherwise a
 * new holding is merged into a recent one of the same process, so two processes that alternate on a
 * CPU fill only two entries.
 */
struct history {
	u64 head;  /* how many holdings there have been */
	u64 seal;  /* the oldest holding to merge into */
	u64 since; /* when the open holding began, or 0 if that is not known */
	struct holder current;
	struct holding holdings[HISTORY_SIZE];
};

BPF_HOST_INLINE struct holder unknown_holder(void)
{
	return (struct holder){ .who.tgid = UNKNOWN_TGID };
}

/* False for the idle task, a CPU quota and an unknown holder. */
BPF_HOST_INLINE bool holder_is_process(const struct holder *holder)
{
	u32 tgid = holder->who.tgid;

	return tgid && tgid != THROTTLED_TGID && tgid != UNKNOWN_TGID;
}

BPF_HOST_INLINE bool same_holder(const struct holder *a, const struct holder *b)
{
	return a->who.tgid == b->who.tgid && a->who.birth == b->who.birth;
}

BPF_HOST_INLINE struct holding *history_at(struct history *history, u64 index)
{
	return &history->holdings[index & (HISTORY_SIZE - 1)];
}

/* Ends the open holding. The caller then sets `current` to the next holder. */
BPF_HOST_INLINE void history_close(struct history *history, u64 now)
{
	const struct holder *holder = &history->current;
	u64 ns = history->since ? sat_sub(now, history->since) : 0, head = history->head;

	history->since = now;
	for (u64 back = 1; back <= MERGE_REACH && back <= head; back++) {
		struct holding *holding = history_at(history, head - back);

		if (head - back < history->seal)
			break;
		if (same_holder(&holding->holder, holder)) {
			holding->holder.comm = holder->comm;
			holding->ns += ns;
			return;
		}
	}
	*history_at(history, head) = (struct holding){ *holder, ns };
	history->head = head + 1;
}

/*
 * Notes that a member starts to wait for this CPU, so that later holdings are not merged into
 * earlier ones. Returns the index of the holding that the wait begins in.
 */
BPF_HOST_INLINE u64 history_seal(struct history *history)
{
	u64 head = history->head;
	bool continues =
		head && same_holder(&history_at(history, head - 1)->holder, &history->current);

	history->seal = head - continues;
	return head - continues;
}

/* A wait that is being shared out. */
struct blame_walk {
	u64 ns;	     /* the part that is not shared out yet */
	u64 first;   /* the holding that the wait began in, or 0 if that is not known */
	u64 next;    /* the holding that was looked at last */
	u64 exempt;  /* the tgid of a process that gets no share, or 0 */
	u64 draw_ns; /* if not 0, the holder at this distance gets the whole wait */
};

/*
 * Starts a walk for a wait of @waiter, which has had @thread_count threads. A process of one thread
 * cannot have waited for itself. The history can still say so, if the wait is shared out after the
 * thread has run again.
 */
BPF_HOST_INLINE struct blame_walk blame_walk_of(u64 ns, u64 first, struct identity waiter,
						u32 thread_count)
{
	return (struct blame_walk){ .ns = ns,
				    .first = first,
				    .exempt = thread_count == 1 ? waiter.tgid : 0 };
}

/*
 * When thousands of processes queue for a CPU, each waits behind all the others, and the shares are
 * too many to keep. So a wait that spans many holdings can go whole to the holder at one @random
 * instant of it. Over many waits, each holder still gets its due.
 */
BPF_HOST_INLINE void blame_draw_if_long(struct blame_walk *walk, const struct history *history,
					u32 random)
{
	if (history->head - walk->first > MOST_SHARED_HOLDINGS)
		walk->draw_ns = 1 + ((walk->ns >> 8) * (random >> 16) >> 8);
}

BPF_HOST_INLINE bool blame_exempts(const struct blame_walk *walk, const struct holder *holder)
{
	return walk->exempt && holder->who.tgid == walk->exempt;
}

/*
 * Takes @holder's share off the walk, and returns it. The holding in which the wait began takes all
 * that is left, which absorbs any skew between the clocks.
 */
BPF_HOST_INLINE u64 blame_share(struct blame_walk *walk, const struct holder *holder, u64 held_ns)
{
	u64 share =
		walk->first && walk->next <= walk->first ? walk->ns : min_u64(walk->ns, held_ns);

	if (blame_exempts(walk, holder))
		return 0;
	if (walk->draw_ns > share) {
		walk->draw_ns -= share;
		return 0;
	}
	if (walk->draw_ns)
		share = walk->ns;
	walk->ns -= share;
	return share;
}

/* Returns the share of @holder, which has the open holding. Call it before blame_next(). */
BPF_HOST_INLINE u64 blame_begin(struct blame_walk *walk, const struct history *history,
				const struct holder *holder, u64 now)
{
	walk->next = history->head;
	return history->since ? blame_share(walk, holder, sat_sub(now, history->since)) : 0;
}

/*
 * Returns the next older holding and sets @share, or returns NULL at the end. Whatever is then left
 * of the wait belongs to unknown_holder().
 */
BPF_HOST_INLINE const struct holding *blame_next(struct blame_walk *walk, struct history *history,
						 u64 *share)
{
	const struct holding *holding;

	if (!walk->ns || !walk->next || history->head - walk->next >= HISTORY_SIZE - 1)
		return 0;
	holding = history_at(history, --walk->next);
	*share = blame_share(walk, &holding->holder, holding->ns);
	return holding;
}
