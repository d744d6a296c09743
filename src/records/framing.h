/* SPDX-License-Identifier: MIT */
/* The types of the records that frame a run: `start`, `interval` and `end`. */
#pragma once

#include "account/yardstick.h"
#include "records/view.h"

extern const struct record_type start_type, interval_type, end_type;

/* Where `interval` and `end` have each yardstick's sums. */
extern const struct yardstick_fields {
	enum field_id ns;
	enum field_id count;
} yardstick_fields[YARDSTICKS];

/* The losses that belong to no view. */
extern const struct loss_spec core_losses[CORE_LOSSES];

/* Whether an `interval` or `end` record counts any of that core @loss. */
bool was_lost(const struct record *closing, enum loss loss);
bool was_lost_as(const struct record *closing, const char *name); /* for a view's own loss */

/* Finds a type among those three and the types of @views. NULL if there is none. */
const struct record_type *record_type_of(const struct view *const *views, enum type_id id);

/* Whether the summary was rebuilt from intervals, and so lacks what a run saves only at its end. */
static inline bool end_is_rebuilt(const struct record *end)
{
	return record_number(end, F_cut_off) || record_number(end, F_excerpt);
}

static inline bool run_has_groups(const struct record *start)
{
	return record_lists(start, F_views, "group");
}

/* Whether a `process` record is of one that exited or was killed. */
static inline bool process_has_ended(const struct record *process)
{
	return record_has(process, F_signal) ||
	       record_get(process, F_status)->state != VALUE_ABSENT;
}
