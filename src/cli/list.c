// SPDX-License-Identifier: MIT
/* --list: the functions and USDT probes of a target. */
#include <string.h>

#include "cli/probes.h"
#include "names/func_pattern.h"
#include "names/listing.h"
#include "util/file.h"

static int by_text(const void *first, const void *second, void *unused)
{
	return strcmp(*(char *const *)first, *(char *const *)second);
}

static void print_lines(struct vec *lines, FILE *file)
{
	vec_sort(lines, by_text, NULL);
	for (size_t i = 0; i < lines->count; i++)
		if (!i || strcmp(lines->items[i], lines->items[i - 1]) != 0)
			fprintf(file, "%s\n", (char *)lines->items[i]);
}

/* Adds the USDT probes of all files, or without @of_all, of the programs and the files -f names. */
static int add_usdts(const struct scope *scope, bool of_all, struct vec *lines)
{
	const struct object *object;

	vec_for_each(object, &scope->objects) {
		if ((of_all || object->program || object->symbols_read) &&
		    listing_add_usdts(object, lines))
			return -ENOMEM;
	}
	return 0;
}

static int make_lines(struct scope *scope, const struct vec *patterns, struct vec *lines,
		      struct error *error)
{
	struct vec matches = { 0 };
	int result = patterns->count ? match_patterns(scope, patterns, &matches, error) :
				       match_pattern(scope, "*", &matches, error);
	bool no_functions = !patterns->count && result == -EINVAL;

	if ((!result || no_functions) && (listing_add_functions(scope, &matches, lines) ||
					  add_usdts(scope, !patterns->count, lines))) {
		result = error_no_memory(error);
	} else if (no_functions && lines->count) {
		notice("only USDT probes are listed: %s", error->cause);
		result = 0;
	}
	vec_clear(&matches, match_free);
	return result;
}

int probes_list(const struct options *options, const struct target *target, FILE *file,
		struct error *error)
{
	struct vec lines = { 0 };
	struct scope scope;
	int result = probes_open_scope(&scope, target, error);

	if (!result)
		result = make_lines(&scope, &options->config.settings.functions, &lines, error);
	if (files_spare(FEW_FILES, error))
		result = -EMFILE;
	if (!result)
		print_lines(&lines, file);
	vec_clear(&lines, free);
	scope_release(&scope);
	return result;
}
