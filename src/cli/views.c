// SPDX-License-Identifier: MIT
#include "cli/views.h"

#define DECLARE_VIEW(ID, name) extern const struct view name##_view;
FOR_EACH_VIEW(DECLARE_VIEW)

#define LIST_VIEW(ID, name) [VIEW_##ID] = &name##_view,
const struct view *const all_views[MAX_VIEWS] = { FOR_EACH_VIEW(LIST_VIEW) };

void views_for_help(enum view_id ids[VIEWS])
{
	for (int probes = false; probes <= true; probes++)
		for (enum view_id id = 0; id < VIEWS; id++)
			if (!!(all_views[id]->needs & NEEDS_PLAN) == probes)
				*ids++ = id;
}

void views_turn_on(struct config *config, enum view_id view)
{
	const struct option_spec *option = all_views[view]->options;

	config->views |= view_bit(view);
	config->needs |= all_views[view]->needs;
	for (size_t bit = 0; option && bit < ARRAY_SIZE(config->needed_by); bit++)
		if (all_views[view]->needs >> bit & 1 && !config->needed_by[bit])
			config->needed_by[bit] = option->name;
}

void views_choose(u32 wanted, const struct view *const *saved, const struct view *views[MAX_VIEWS])
{
	for (enum view_id id = 0; id < VIEWS; id++) {
		bool was_saved = saved && *saved == all_views[id];

		if (was_saved)
			saved++;
		if (was_saved || wanted & view_bit(id) || !all_views[id]->options)
			*views++ = all_views[id];
	}
	*views = NULL;
}

const struct view *view_with_type(enum type_id id)
{
	for (const struct view *const *view = all_views; *view; view++)
		for (const struct record_type *const *type = (*view)->types; *type; type++)
			if ((*type)->id == id)
				return *view;
	return NULL;
}

char *views_suggest(char out[REMEDY_SIZE], const char *verb, const struct view *const *views)
{
	int used = 0;

	*out = '\0';
	for (size_t i = 0; views[i] && views[i]->options && used < REMEDY_SIZE; i++)
		used += snprintf(out + used, REMEDY_SIZE - (size_t)used, "%s --%s",
				 !i	      ? verb :
				 views[i + 1] ? "," :
						" or",
				 views[i]->options->name);
	return out;
}
