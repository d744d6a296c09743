// SPDX-License-Identifier: MIT
/* --list: the functions and USDT probes of a target. */
#include <string.h>

#include "cli/probes.h"
#include "symbols/match.h"
#include "util/file.h"
#include "util/text.h"

/* Takes over @line, which asprintf() has made with that result. */
static int add_line(struct vec *lines, int length, char *line)
{
	char *shown = length < 0 ? NULL : vec_push_new(lines, ESCAPED_SIZE(length));

	if (shown)
		text_escape(shown, ESCAPED_SIZE(length), line);
	if (length >= 0)
		free(line);
	return shown ? 0 : -ENOMEM;
}

static int list_usdts(const struct object *object, struct vec *lines)
{
	struct vec usdts = { 0 };
	const struct usdt *usdt;
	int result = object_read_usdts(object, &usdts);

	vec_for_each(usdt, &usdts) {
		char *line;
		int length =
			asprintf(&line, "usdt:%s:%s:%s", object->path, usdt->provider, usdt->name);

		result |= add_line(lines, length, line);
	}
	vec_clear(&usdts, free);
	return result;
}

static int by_text(const void *first, const void *second, void *unused)
{
	return strcmp(*(char *const *)first, *(char *const *)second);
}

static int print_list(const struct scope *scope, const struct vec *matches, FILE *file)
{
	const struct object *object;
	const struct match *match;
	struct vec lines = { 0 };
	int result = 0;

	vec_for_each(match, matches) {
		char *line;
		int length = match->object ? asprintf(&line, "uprobe:%s:%s", match->object->path,
						      match->name) :
					     asprintf(&line, "kprobe:%s", match->name);

		result |= add_line(&lines, length, line);
	}
	vec_for_each(object, &scope->objects)
		result |= object->program || object->symbols_read ? list_usdts(object, &lines) : 0;
	vec_sort(&lines, by_text, NULL);
	for (size_t i = 0; !result && i < lines.count; i++)
		if (!i || strcmp(lines.items[i], lines.items[i - 1]) != 0)
			fprintf(file, "%s\n", (char *)lines.items[i]);
	vec_clear(&lines, free);
	return result;
}

int probes_list(const struct options *options, const struct target *target, FILE *file,
		struct error *error)
{
	struct vec matches = { 0 };
	const char *pattern;
	struct scope scope;
	int result = probes_open_scope(&scope, target, NULL, error), found;

	vec_for_each(pattern, &options->functions)
		result = result ? result : match_pattern(&scope, pattern, &matches, error);
	/* A stripped program may have USDT probes and no function. */
	found = result || options->functions.count ? result :
						     match_pattern(&scope, "*", &matches, error);
	if (files_spare(FEW_FILES, error))
		found = result = -EMFILE;
	if (!result && print_list(&scope, &matches, file))
		found = error_no_memory(error);
	vec_clear(&matches, match_free);
	scope_release(&scope);
	return found;
}
