// SPDX-License-Identifier: MIT
#include "names/match.h"

#include <string.h>

#include "names/ifunc.h"
#include "names/select.h"
#include "util/file.h"
#include "util/near.h"

struct search {
	struct pattern pattern;
	struct vec found;
	enum fit best;
	struct near_names near;
};

void match_free(void *item)
{
	struct match *match = item;

	free(match->name);
	free(match->symbol);
	free(match);
}

/* Adds and returns a match if the function fits, else NULL. Sets @result to 0 or -ENOMEM. */
static struct match *add_if_it_fits(struct search *search, struct function_names names, int *result)
{
	struct match *match = NULL;
	enum fit fit;

	/* A cold part is jumped to, not called: a return probe there would overwrite a variable. */
	if (names.symbol ? names.symbol->cold : symbol_is_cold(names.name))
		return NULL;
	*result = function_names_fill(&names);
	fit = *result ? FIT_NONE : pattern_fit(&search->pattern, &names);
	if (fit)
		match = vec_push_new(&search->found, sizeof(*match));
	else if (!search->found.count)
		near_offer(&search->near, names.bare ? names.bare : names.name);
	if (match)
		*match = (struct match){ .name = strdup(names.shown),
					 .symbol = strdup(names.versioned),
					 .entry = names.symbol,
					 .fit = fit };
	if (fit && (!match || !match->name || !match->symbol))
		*result = -ENOMEM;
	if (fit > search->best)
		search->best = fit;
	function_names_release(&names);
	return match;
}

static int search_object(struct search *search, const struct scope *scope, struct object *object)
{
	int result = object_read_symbols(object, scope->proc);
	const struct symbol *symbol, *code;

	vec_for_each(symbol, &object->symbols) {
		struct function_names names = { .name = symbol->name,
						.symbol = symbol,
						.go = object->go };
		struct match *match = result ? NULL : add_if_it_fits(search, names, &result);
		u64 address;

		if (!match)
			continue;
		address = symbol->ifunc ? scope_resolve_ifunc(scope, object, symbol) :
					  symbol->address;
		code = symbol->ifunc ? object_symbol_at(object, address) : symbol;
		match->object = object;
		match->resolved = address || !symbol->ifunc;
		match->address = match->resolved ? address : symbol->address;
		match->size = code && code->address == address ? code->size : 0;
	}
	return result;
}

/* Each line of /proc/kallsyms is "ADDRESS TYPE NAME", and then the module's name, if any. */
static int search_kernel(struct search *search, int proc)
{
	FILE *symbols = file_open(proc, "kallsyms");
	char line[1024], name[512], type;
	int result = 0;

	while (!result && symbols && fgets(line, sizeof(line), symbols))
		if (sscanf(line, "%*s %c %511s", &type, name) == 2 && strchr("tTwW", type) &&
		    strncmp(name, "__pfx_", 6) != 0)
			add_if_it_fits(search, (struct function_names){ .name = name }, &result);
	if (symbols)
		fclose(symbols);
	return result;
}

static int refuse_no_match(const struct search *search, const struct vec *objects,
			   struct error *error)
{
	const struct object *first = objects->count ? objects->items[0] : NULL;
	const char *glob = search->pattern.text;
	char near[NEAR_TEXT_SIZE];
	const char *remedy =
		"--list shows what can be probed; an inlined function cannot, and one in another file needs @PATH";

	if (first && object_uses(first, glob))
		remedy = "it is imported, so add its library, as in malloc@libc";
	else if (first && first->stripped && !(first->go && first->symbols.count))
		remedy = "install its debug symbols, or for a function in another file add @PATH";
	return error_set(error, -EINVAL, remedy, "no function matches %s in %s%s%s", glob,
			 first ? first->path : "the kernel",
			 !first		 ? "" :
			 first->stripped ? ", which is stripped" :
					   ", which is not stripped",
			 near_text(&search->near, near));
}

int match_functions(struct scope *scope, const char *glob, const char *name, struct vec *matches,
		    struct error *error)
{
	struct search search = { .near.wanted = glob };
	struct vec objects = { 0 };
	bool kernel = name && !strcmp(name, KERNEL_OBJECT);
	int result = kernel ? 0 : scope_select(scope, name, &objects, error);
	int failure = pattern_init(&search.pattern, glob);
	struct object *object;
	struct match *match;
	enum fit least;

	if (kernel && !failure)
		failure = search_kernel(&search, scope->proc);
	vec_for_each(object, &objects)
		failure = failure ? failure : search_object(&search, scope, object);
	if (!result && !search.found.count)
		result = refuse_no_match(&search, &objects, error);
	least = pattern_least_fit(&search.pattern, search.best);
	vec_for_each(match, &search.found) {
		if (!failure && match->fit >= least)
			failure = vec_push(matches, match);
		if (failure || match->fit < least)
			match_free(match);
	}
	vec_clear(&objects, NULL);
	vec_clear(&search.found, NULL);
	pattern_release(&search.pattern);
	return failure ? error_no_memory(error) : result;
}

int match_spec(struct scope *scope, const struct probe_spec *spec, struct vec *matches,
	       struct error *error)
{
	return match_functions(scope, spec->name, spec_is_kprobe(spec) ? KERNEL_OBJECT : spec->path,
			       matches, error);
}
