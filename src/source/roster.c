// SPDX-License-Identifier: MIT
#include "source/roster.h"

int roster_init(struct roster *roster, size_t slots)
{
	*roster = (struct roster){ .slots = calloc(slots, sizeof(struct period)),
				   .current = { calloc(slots, sizeof(void *)), 0, slots },
				   .needed_since = WINDOW_OPEN };
	return roster->slots && roster->current.items ? 0 : -ENOMEM;
}

void roster_release(struct roster *roster)
{
	vec_clear(&roster->current, NULL);
	free(roster->slots);
}

static u64 gap_ns(const struct roster *roster, const struct period *period, u64 time)
{
	return sat_sub(time, max_u64(period->gap_since, roster->needed_since));
}

void roster_open_gap(struct period *period, u64 time)
{
	period->gap_since = min_u64(period->gap_since, time);
}

void roster_close_gap(struct roster *roster, struct period *period, u64 time)
{
	roster->closed_gaps_ns += gap_ns(roster, period, time);
	period->gap_since = NO_GAP;
}

void roster_end_period(struct roster *roster, struct period *period, u64 time)
{
	roster_close_gap(roster, period, time);
	period->window.until = min_u64(period->window.until, time);
}

struct period *roster_observe(struct roster *roster, u32 slot, struct identity who,
			      struct window window)
{
	struct period *known = &roster->slots[slot];

	if (roster_is_new(known, window)) {
		if (known->listed)
			roster_end_period(roster, known, window.since);
		else
			roster->current.items[roster->current.count++] = known;
		*known = (struct period){ who, { window.since, WINDOW_OPEN }, window.since, true };
	}
	if (window.since != known->window.since)
		return NULL;
	if (window.until != WINDOW_OPEN)
		roster_end_period(roster, known, window.until);
	return known->window.until == WINDOW_OPEN ? known : NULL;
}

void roster_prune(struct roster *roster)
{
	struct period *period;
	size_t kept = 0;

	vec_for_each(period, &roster->current) {
		period->listed = period->window.until == WINDOW_OPEN;
		if (period->listed)
			roster->current.items[kept++] = period;
	}
	roster->current.count = kept;
}

u64 roster_gaps_ns(const struct roster *roster, u64 time)
{
	const struct period *period;
	u64 ns = roster->closed_gaps_ns;

	vec_for_each(period, &roster->current)
		ns += gap_ns(roster, period, time);
	return ns;
}
