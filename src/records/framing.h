/* SPDX-License-Identifier: MIT */
/* The types of the records that frame a run: `start`, `interval` and `end`. */
#pragma once

#include "records/view.h"

enum start_field {
	START_SCHEMA,
	START_RELEASE,
	START_BACKEND,
	START_HRTIMER,
	START_KERNEL,
	START_CPUS,
	START_TARGET,
	START_KIND,
	START_PROCESSES,
	START_INTERVAL,
	START_VIEWS,
	START_UNMEASURED,
	START_TOP,
	START_HIST,
};

enum interval_field {
	INTERVAL_SPAN,
	INTERVAL_LOST,
	INTERVAL_ONCPU,
	INTERVAL_UNSEEN,
	INTERVAL_OVERHEAD,
};

/* This is also the order of the CSV columns, which must not move: add new fields at the end. */
enum end_field {
	END_SPAN,
	END_LOST,
	END_CUT_OFF, /* set only in the `end` record that a replay makes for a cut-off run */
	END_ONCPU,
	END_UNSEEN,
	END_OVERHEAD,
};

extern const struct record_type start_type, interval_type, end_type;

/* Finds a type by name among those three and the types of @views. NULL if there is none. */
const struct record_type *record_type_named(const struct view *const *views, const char *name);
