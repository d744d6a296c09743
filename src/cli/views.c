// SPDX-License-Identifier: MIT
#include "cli/views.h"

#include "records/framing.h"
#include "views/views.h"

const struct view *const all_views[] = {
	&process_view, &cpu_view,   &spawn_view, &syscall_view, &func_view, &chain_view,
	&count_view,   &blame_view, &tree_view,	 &call_view,	NULL,
};

/* Gives the option that asks for @view, or NULL if every run has it. */
static const char *option_for(const struct view *view, const struct options *options, bool *given)
{
	const struct {
		const struct view *view;
		const char *option;
		bool given;
	} optional[] = {
		{ &syscall_view, "--syscalls", options->syscalls },
		{ &func_view, "--func", options->functions.count },
		{ &chain_view, "--chain", options->chain },
		{ &count_view, "--count", options->counts.count },
		{ &blame_view, "--blame", options->blame },
		{ &tree_view, "--tree", options->tree },
		{ &call_view, "--calls", options->calls },
	};

	for (size_t i = 0; i < ARRAY_SIZE(optional); i++) {
		*given = optional[i].given;
		if (optional[i].view == view)
			return optional[i].option;
	}
	*given = true;
	return NULL;
}

void views_choose(const struct options *options, const struct view *const *saved,
		  const struct view *views[MAX_VIEWS])
{
	for (const struct view *const *view = all_views; *view; view++) {
		bool given, was = saved && *saved == *view;

		option_for(*view, options, &given);
		if (was)
			saved++;
		if (given || was)
			*views++ = *view;
	}
	*views = NULL;
}

int views_find_table(const struct options *options, const struct view *const *views,
		     const char *name, const struct record_type **type, struct error *error)
{
	char remedy[64] = "";
	bool given;

	*type = record_type_named(views, name);
	for (const struct view *const *view = all_views; !*type && *view; view++)
		if (record_type_named((const struct view *[]){ *view, NULL }, name))
			snprintf(remedy, sizeof(remedy), "%s %s",
				 options->replay ? "save a run with" : "add",
				 option_for(*view, options, &given));
	if (!*type)
		return error_set(error, -EINVAL, remedy, "--table %s: this run has no such records",
				 name);
	if (options->quiet && ((*type)->log || record_is(&(struct record){ *type }, "interval")))
		return error_set(error, -EINVAL, "leave --summary out of the run",
				 "--table %s: a summary has no such records", name);
	return 0;
}
