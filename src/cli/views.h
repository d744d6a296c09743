/* SPDX-License-Identifier: MIT */
/* Looks up views in the registry. */
#pragma once

#include "records/view.h"

/* Indexed by enum view_id, and ended by NULL. */
extern const struct view *const all_views[MAX_VIEWS];

/* Lists the views in the order that --help and --check show them: those with probes come last. */
void views_for_help(enum view_id ids[VIEWS]);

/* Turns on @view in @config, with what it needs. */
void views_turn_on(struct config *config, enum view_id view);

/*
 * Lists in @views the default views, those in the set @wanted, and those in the list @saved, which
 * may be NULL.
 */
void views_choose(u32 wanted, const struct view *const *saved, const struct view *views[MAX_VIEWS]);

/* The view that makes the records of type @id, or NULL. */
const struct view *view_with_type(enum type_id id);

/* Writes a remedy such as "add --a, --b or --c", for the list @views up to NULL. Returns @out. */
char *views_suggest(char out[REMEDY_SIZE], const char *verb, const struct view *const *views);
