// SPDX-License-Identifier: MIT
#include "symbols/callers.h"

#include "symbols/code.h"

#define MAX_SITES_PER_CALLEE 32
#define MAX_SITES 1000	      /* call sites in one file, and also landings in one file */
#define MAX_CANDIDATES 100000 /* calls that are examined, to choose the sites from */

static int add_call_site(struct planner *planner, const struct object *object,
			 const struct call_site *site)
{
	u64 cookie = *(const u64 *)site->callee | HIT_CALL_SITE;

	if (planner_add_at(planner, object, site->address, (struct probe){ .cookie = cookie }))
		return -ENOMEM;
	return planner_add_at(planner, object, site->returns_to,
			      (struct probe){ .cookie = HIT_RETURN_SITE });
}

int planner_add_call_sites(struct planner *planner, const struct object *object,
			   const struct map *callees)
{
	struct map counts = { 0 }; /* by callee */
	struct vec sites = { 0 };
	int result = code_find_calls(object, callees, MAX_CANDIDATES, &sites);
	const struct call_site *site;
	size_t added = 0;

	vec_for_each(site, &sites) {
		u32 *count = map_need(&counts, (uintptr_t)site->callee, 0, NULL, sizeof(*count));

		if (!count)
			result = -ENOMEM;
		if (!result && (*count)++ < MAX_SITES_PER_CALLEE && added++ < MAX_SITES)
			result = add_call_site(planner, object, site);
	}
	map_clear(&counts, free);
	vec_clear(&sites, free);
	return result;
}

int planner_add_landings(struct planner *planner, const struct object *object)
{
	static const char *const names[] = { "setjmp",	    "_setjmp",	  "sigsetjmp",
					     "__sigsetjmp", "getcontext", "__cxa_begin_catch" };
	const struct probe landing = { .cookie = HIT_LANDING };
	const struct call_site *site;
	struct map callees = { 0 };
	struct vec sites = { 0 };
	size_t most = planner->draws_tree ? MAX_SITES : MAX_SITES_PER_CALLEE;
	int result = 0;

	for (size_t i = 0; !result && i < ARRAY_SIZE(names); i++)
		result = code_add_callee(object, names[i], &callees);
	if (!result)
		result = code_find_calls(object, &callees, most, &sites);
	vec_for_each(site, &sites)
		result = result ? result :
				  planner_add_at(planner, object, site->returns_to, landing);
	vec_clear(&sites, free);
	map_clear(&callees, NULL);
	return result;
}
