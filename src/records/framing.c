// SPDX-License-Identifier: MIT
#include "records/framing.h"

#include <string.h>

/* The order of the fields is that of the CSV columns, which must not move: a new one goes last. */
static const struct field start_fields[] = {
	{ "schema", FIELD_NUMBER },
	{ "version", FIELD_TEXT },
	{ "backend", FIELD_TEXT },
	{ "hrtimer_source", FIELD_TEXT },
	{ "kernel", FIELD_TEXT },
	{ "cpus", FIELD_NUMBER },
	{ "target", FIELD_TEXT },
	{ "target_kind", FIELD_TEXT },
	{ "processes", FIELD_NUMBER },
	{ "interval_ns", FIELD_NUMBER },
	{ "views", FIELD_LIST },
	{ "unmeasured", FIELD_LIST },
	{ "top", FIELD_NUMBER },
	{ "hist", FIELD_FLAG },
	{ "host", FIELD_TEXT },
	{ "target_args", FIELD_LIST },
	{ "slow_args", FIELD_LIST },
	{ "target_quoted", FIELD_TEXT },
	{ "irq_time_accounting", FIELD_FLAG },
};

static const struct field interval_fields[] = {
	SUM_FIELD("span_ns"),	{ "lost", FIELD_COUNTS, ROLE_SUM }, SUM_FIELD("oncpu_ns"),
	SUM_FIELD("unseen_ns"), SUM_FIELD("overhead_ns"),
};

static const struct field end_fields[] = {
	SUM_FIELD("span_ns"),	   { "lost", FIELD_COUNTS, ROLE_SUM },
	{ "cut_off", FIELD_FLAG }, /* set only by a replay of a cut-off run */
	SUM_FIELD("oncpu_ns"),	   SUM_FIELD("unseen_ns"),
	SUM_FIELD("overhead_ns"),  { "excerpt", FIELD_FLAG }, /* set by --from and --to */
};

const struct record_type start_type = RECORD_TYPE("start", start_fields);
const struct record_type interval_type = RECORD_TYPE("interval", interval_fields);
const struct record_type end_type = RECORD_TYPE("end", end_fields);

const struct record_type *record_type_named(const struct view *const *views, const char *name)
{
	static const struct record_type *const frames[] = { &start_type, &interval_type, &end_type,
							    NULL };

	for (const struct record_type *const *types = frames; types;
	     types = *views ? (*views++)->types : NULL)
		for (; *types; types++)
			if (!strcmp((*types)->name, name))
				return *types;
	return NULL;
}
