// SPDX-License-Identifier: MIT
#include "records/framing.h"

#include <string.h>

static const struct field start_fields[] = {
	[START_SCHEMA] = { "schema", FIELD_NUMBER },
	[START_RELEASE] = { "version", FIELD_TEXT },
	[START_BACKEND] = { "backend", FIELD_TEXT },
	[START_HRTIMER] = { "hrtimer_source", FIELD_TEXT },
	[START_KERNEL] = { "kernel", FIELD_TEXT },
	[START_CPUS] = { "cpus", FIELD_NUMBER },
	[START_TARGET] = { "target", FIELD_TEXT },
	[START_KIND] = { "target_kind", FIELD_TEXT },
	[START_PROCESSES] = { "processes", FIELD_NUMBER },
	[START_INTERVAL] = { "interval_ns", FIELD_NUMBER },
	[START_VIEWS] = { "views", FIELD_LIST },
	[START_UNMEASURED] = { "unmeasured", FIELD_LIST },
	[START_TOP] = { "top", FIELD_NUMBER },
	[START_HIST] = { "hist", FIELD_FLAG },
};

static const struct field interval_fields[] = {
	[INTERVAL_SPAN] = { "span_ns", FIELD_NUMBER, ROLE_SUM },
	[INTERVAL_LOST] = { "lost", FIELD_COUNTS, ROLE_SUM },
	[INTERVAL_ONCPU] = { "oncpu_ns", FIELD_NUMBER, ROLE_SUM },
	[INTERVAL_UNSEEN] = { "unseen_ns", FIELD_NUMBER, ROLE_SUM },
	[INTERVAL_OVERHEAD] = { "overhead_ns", FIELD_NUMBER, ROLE_SUM },
};

static const struct field end_fields[] = {
	[END_SPAN] = { "span_ns", FIELD_NUMBER, ROLE_SUM },
	[END_LOST] = { "lost", FIELD_COUNTS, ROLE_SUM },
	[END_CUT_OFF] = { "cut_off", FIELD_FLAG },
	[END_ONCPU] = { "oncpu_ns", FIELD_NUMBER, ROLE_SUM },
	[END_UNSEEN] = { "unseen_ns", FIELD_NUMBER, ROLE_SUM },
	[END_OVERHEAD] = { "overhead_ns", FIELD_NUMBER, ROLE_SUM },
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
