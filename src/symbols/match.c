// SPDX-License-Identifier: MIT
#include "symbols/match.h"

#include <fnmatch.h>
#include <string.h>

#include "symbols/demangle.h"
#include "util/file.h"
#include "util/near.h"

struct search {
	const char *glob;
	struct vec *matches;
	struct near_names near;
};

void match_free(void *item)
{
	struct match *match = item;

	free(match->name);
	free(match->symbol);
	free(match);
}

static bool fits(const struct search *search, const char *name)
{
	return name && (!strcmp(search->glob, name) || !fnmatch(search->glob, name, 0));
}

/* A copy that the optimizer has specialised, such as f.isra.0, goes by the name in the source. */
static bool fits_as_clone(const struct search *search, const char *name)
{
	static const char *const endings[] = { ".isra.", ".constprop.", ".lto_priv.", ".llvm." };
	const char *dot = strchr(name, '.');
	char source[256];

	for (size_t i = 0; dot && !strstr(dot, ".part.") && i < ARRAY_SIZE(endings); i++)
		if (!strncmp(dot, endings[i], strlen(endings[i])))
			return snprintf(source, sizeof(source), "%.*s", (int)(dot - name), name) <
				       (int)sizeof(source) &&
			       fits(search, source);
	return false;
}

/* Adds a match if @name fits, and returns it. Sets @result if memory runs out. */
static struct match *consider(struct search *search, const char *name, const char *version,
			      int *result)
{
	char *bare = demangle(name, 0),
	     *full = bare ? demangle(name, DMGL_PARAMS | DMGL_ANSI) : NULL;
	bool wanted = fits(search, name) || fits(search, bare) || fits(search, full) ||
		      fits_as_clone(search, name);
	struct match *match = NULL;

	/* A cold part is jumped to, not called: a return probe there would overwrite a variable. */
	if (symbol_is_cold(name))
		wanted = false;
	else if (!wanted && !search->matches->count)
		near_offer(&search->near, bare ? bare : name);
	if (wanted)
		match = vec_push_new(search->matches, sizeof(*match));
	if (match && asprintf(&match->symbol, "%s%s%s", name, version ? "@" : "",
			      version ? version : "") < 0)
		match->symbol = NULL;
	if (match && match->symbol)
		match->name = strdup(full ? full : match->symbol);
	if (wanted && (!match || !match->name))
		*result = -ENOMEM;
	free(bare);
	free(full);
	return match;
}

static int search_object(struct search *search, const struct scope *scope, struct object *object)
{
	int result = object_read_symbols(object, scope->proc);
	const struct symbol *symbol, *code;

	vec_for_each(symbol, &object->symbols) {
		struct match *match =
			result ? NULL : consider(search, symbol->name, symbol->version, &result);
		u64 address;

		if (!match)
			continue;
		address = symbol->ifunc ? scope_resolve_ifunc(scope, object, symbol) :
					  symbol->address;
		code = symbol->ifunc ? object_symbol_at(object, address) : symbol;
		match->object = object;
		match->ifunc = symbol->ifunc;
		match->resolved = address || !symbol->ifunc;
		match->address = match->resolved ? address : symbol->address;
		match->size = code && code->address == address ? code->size : 0;
	}
	return result;
}

/* Each line is "ADDRESS TYPE NAME", and then a module's name. */
static int search_kernel(struct search *search, int proc)
{
	FILE *symbols = file_open(proc, "kallsyms");
	char line[1024], name[512], type;
	int result = 0;

	while (!result && symbols && fgets(line, sizeof(line), symbols))
		if (sscanf(line, "%*s %c %511s", &type, name) == 2 && strchr("tTwW", type) &&
		    strncmp(name, "__pfx_", 6) != 0)
			consider(search, name, NULL, &result);
	if (symbols)
		fclose(symbols);
	return result;
}

static int no_match(const struct search *search, const struct vec *objects, struct error *error)
{
	const struct object *first = objects->count ? objects->items[0] : NULL;
	char near[NEAR_TEXT_SIZE];
	const char *remedy =
		"--list shows what can be probed; an inlined function cannot, and one in another file needs @PATH";

	if (first && object_uses(first, (const char *[]){ search->glob, NULL }))
		remedy = "it is imported, so add its library, as in malloc@libc";
	else if (first && first->stripped)
		remedy = "install its debug symbols, or for a function in another file add @PATH";
	return error_set(error, -EINVAL, remedy, "no function matches %s in %s%s%s", search->glob,
			 first ? first->path : "the kernel",
			 !first		 ? "" :
			 first->stripped ? ", which is stripped" :
					   ", which is not stripped",
			 near_text(&search->near, near));
}

int match_functions(struct scope *scope, const char *glob, const char *name, struct vec *matches,
		    struct error *error)
{
	struct vec objects = { 0 }, found = { 0 };
	struct search search = { glob, &found, { glob } };
	bool kernel = name && !strcmp(name, KERNEL_OBJECT);
	int result = kernel ? 0 : scope_select(scope, name, &objects, error), failure = 0;
	struct object *object;
	struct match *match;

	if (kernel)
		failure = search_kernel(&search, scope->proc);
	vec_for_each(object, &objects)
		failure |= search_object(&search, scope, object);
	if (!result && !found.count)
		result = no_match(&search, &objects, error);
	vec_for_each(match, &found) {
		failure = failure ? failure : vec_push(matches, match);
		if (failure)
			match_free(match);
	}
	vec_clear(&objects, NULL);
	vec_clear(&found, NULL);
	return failure ? error_no_memory(error) : result;
}

int match_pattern(struct scope *scope, const char *pattern, struct vec *matches,
		  struct error *error)
{
	const char *at = strchr(pattern, '@');
	char *glob;
	int result;

	if (!*pattern || at == pattern || (at && !at[1]))
		return error_set(error, -EINVAL, "write it like 'ngx_http_*' or malloc@libc",
				 "--func '%s': not GLOB or GLOB@OBJECT", pattern);
	glob = strndup(pattern, strcspn(pattern, "@"));
	result = glob ? match_functions(scope, glob, at ? at + 1 : NULL, matches, error) :
			error_no_memory(error);
	free(glob);
	return result;
}
