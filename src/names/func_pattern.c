// SPDX-License-Identifier: MIT
#include "names/func_pattern.h"

static int match_probe(struct scope *scope, const char *text, struct vec *matches,
		       struct error *error)
{
	struct vec steps = { 0 };
	int result = probe_steps_parse(text, strlen(text), "--func", &steps, error);
	const struct vec *step = !result && steps.count == 1 ? steps.items[0] : NULL;
	const struct probe_spec *spec = step && step->count == 1 ? step->items[0] : NULL;

	if (spec && (spec->kind == SPEC_USDT || spec->kind == SPEC_TRACEPOINT))
		result = error_set(
			error, -EINVAL,
			"count it with --count, or time from it to another probe with --chain",
			"%s is a point in the code, not a function", spec->text);
	else if (spec)
		result = match_spec(scope, spec, matches, error);
	else if (!result)
		result = error_set(error, -EINVAL, "give -f once for each",
				   "--func '%s': more than one probe", text);
	probe_steps_release(&steps);
	return result;
}

/* Matches @pattern as GLOB@OBJECT, split at @at. If @at is NULL, all of it is the glob. */
static int match_split(struct scope *scope, const char *pattern, const char *at,
		       struct vec *matches, struct error *error)
{
	char *glob = at ? strndup(pattern, (size_t)(at - pattern)) : strdup(pattern);
	int result = glob ? match_functions(scope, glob, at ? at + 1 : NULL, matches, error) :
			    error_no_memory(error);

	free(glob);
	return result;
}

/* The second "@" of GLOB@QUALIFIER@OBJECT, given the first. NULL if it has no such form. */
static const char *after_qualifier(const char *at)
{
	at += strspn(at, "@");
	at += strcspn(at, "@/");
	return *at == '@' && at[1] ? at : NULL;
}

int match_pattern(struct scope *scope, const char *pattern, struct vec *matches,
		  struct error *error)
{
	const char *at = strchr(pattern, '@');
	struct error unused;
	int result;

	if (is_probe_spec(pattern))
		return match_probe(scope, pattern, matches, error);
	if (!*pattern || at == pattern || (at && !at[1]))
		return error_set(error, -EINVAL, "write it like 'ngx_http_*' or malloc@libc",
				 "--func '%s': not GLOB or GLOB@OBJECT", pattern);
	/* An object's name can contain "@" too, so GLOB@OBJECT is tried first. */
	result = match_split(scope, pattern, at, matches, error);
	if (result == -EINVAL && at && after_qualifier(at))
		result = match_split(scope, pattern, after_qualifier(at), matches, error);
	/* Last, try GLOB@QUALIFIER with no object. If that fails too, report the earlier error. */
	if (result == -EINVAL && at && !match_split(scope, pattern, NULL, matches, &unused))
		return 0;
	return result;
}

int match_patterns(struct scope *scope, const struct vec *patterns, struct vec *matches,
		   struct error *error)
{
	int result = 0;

	for (size_t i = 0; !result && i < patterns->count; i++)
		result = match_pattern(scope, patterns->items[i], matches, error);
	return result;
}
