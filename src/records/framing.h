/* SPDX-License-Identifier: MIT */
/* The types of the records that frame a run: `start`, `interval` and `end`. */
#ifndef RECORDS_FRAMING_H
#define RECORDS_FRAMING_H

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

/* The order is that of the CSV columns, where a new one goes last. */
enum end_field {
	END_SPAN,
	END_LOST,
	END_CUT_OFF, /* only in an `end` that a replay had to make up */
	END_ONCPU,
	END_UNSEEN,
	END_OVERHEAD,
};

extern const struct record_type start_type, interval_type, end_type;

/* One of those three, or a type of one of @views; NULL if there is none. */
const struct record_type *record_type_named(const struct view *const *views, const char *name);

#endif
