/* SPDX-License-Identifier: MIT */
/* Choosing the views. */
#ifndef CLI_VIEWS_H
#define CLI_VIEWS_H

#include "cli/options.h"
#include "records/view.h"

/* In the order that their records and tables come, up to NULL. */
extern const struct view *const all_views[];

/* Lists in @views those of @saved, which may be NULL, and those that the options ask for. */
void views_choose(const struct options *options, const struct view *const *saved,
		  const struct view *views[MAX_VIEWS]);

/* Finds the type of record that --table names. Returns 0, or -EINVAL if the run has none such. */
int views_find_table(const struct options *options, const struct view *const *views,
		     const char *name, const struct record_type **type, struct error *error);

#endif
