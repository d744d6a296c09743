// SPDX-License-Identifier: MIT
#include "symbols/pattern.h"

#include <fnmatch.h>
#include <string.h>

#include "util/name.h"

struct trial {
	const char *glob;
	enum fit fit;
};

/* The longest identifier that any match must contain. A character class may hide the later ones. */
static char *longest_word(const char *glob)
{
	const char *end = glob + strcspn(glob, "[\\@"), *longest = glob;
	size_t most = 0, length = 0;

	for (const char *at = glob; at < end; at++) {
		length = name_is_word(*at) ? length + 1 : 0;
		if (length > most) {
			most = length;
			longest = at + 1 - length;
		}
	}
	/* Rust's <T as Trait> may be spelled <impl Trait for T>. */
	return strndup(longest, most > strlen("as") ? most : 0);
}

int pattern_init(struct pattern *pattern, const char *text)
{
	const char *at = strrchr(text, '@'), *name = text;
	struct rust_method method;

	*pattern = (struct pattern){ .text = text, .word = longest_word(text) };
	if (at && at > text && at[-1] == '@')
		at--;
	if (at) {
		pattern->qualifier = at + 1;
		name = pattern->name = strndup(text, (size_t)(at - text));
	}
	if (!name || !pattern->word)
		return -ENOMEM;
	if (*name == '<' && name_split_rust_method(name, &method) && !method.trait &&
	    asprintf(&pattern->unwrapped, "%.*s%s", method.type_length, method.type, method.rest) <
		    0) {
		pattern->unwrapped = NULL;
		return -ENOMEM;
	}
	return 0;
}

void pattern_release(struct pattern *pattern)
{
	free(pattern->name);
	free(pattern->unwrapped);
	free(pattern->word);
}

/* A blank only matters between two words, so f(char *,int) is f(char*, int). */
static bool same_but_for_blanks(const char *a, const char *b)
{
	for (char last = '\0';; last = *a++, b++) {
		size_t a_blanks = strspn(a, " "), b_blanks = strspn(b, " ");

		a += a_blanks;
		b += b_blanks;
		if (*a != *b || (!a_blanks != !b_blanks && name_is_word(last) && name_is_word(*a)))
			return false;
		if (!*a)
			return true;
	}
}

static void try_spelling(void *context, const char *spelling, enum spelling_kind kind)
{
	struct trial *trial = context;
	enum fit by_wildcards = kind == SPELLING_GUESS ? FIT_GUESS : FIT_LOOSE;
	enum fit by_text = kind == SPELLING_SOURCE ? FIT_SOURCE : by_wildcards;

	if (trial->fit < by_text && same_but_for_blanks(trial->glob, spelling))
		trial->fit = by_text;
	else if (trial->fit < by_wildcards && !fnmatch(trial->glob, spelling, 0))
		trial->fit = by_wildcards;
}

static enum fit fit_of(const struct pattern *pattern, const char *glob,
		       const struct function_names *names)
{
	struct trial trial = { .glob = glob };
	bool has_word = false;

	if (!strcmp(glob, names->shown) || !strcmp(glob, names->name))
		return FIT_EXACT;
	for (size_t i = 0; i < PRIMARY_SPELLINGS; i++) {
		const char *spelling = names->primary[i];

		if (!spelling || !strstr(spelling, pattern->word))
			continue;
		has_word = true;
		if (!strcmp(glob, spelling))
			return FIT_PRIMARY;
		if (!trial.fit && !fnmatch(glob, spelling, 0))
			trial.fit = FIT_LOOSE;
	}
	/* The other spellings take long to make, and could not improve on a fit to "*". */
	if (!has_word || !strcmp(glob, "*"))
		return trial.fit;
	function_spellings(names, try_spelling, &trial);
	if (!trial.fit && pattern->unwrapped &&
	    glob == (pattern->name ? pattern->name : pattern->text)) {
		trial.glob = pattern->unwrapped;
		function_spellings(names, try_spelling, &trial);
		/* A trait's method fits too, so this is for a symbol that never has the <T> form.
		 */
		return trial.fit ? FIT_GUESS : FIT_NONE;
	}
	return trial.fit;
}

static bool has_qualifier(const struct function_names *names, const char *wanted)
{
	const struct symbol *symbol = names->symbol;
	char own[QUALIFIER_SIZE];

	if (!strcmp(wanted, function_qualifier(names, own)))
		return true;
	if (!symbol)
		return false;
	if (symbol->default_version && !strcmp(wanted + (*wanted == '@'), symbol->default_version))
		return true;
	snprintf(own, sizeof(own), "0x%llx", symbol->address);
	return !strcmp(wanted, own);
}

enum fit pattern_fit(const struct pattern *pattern, const struct function_names *names)
{
	/* A Go symbol can have an "@" of its own. */
	enum fit whole = fit_of(pattern, pattern->text, names), fit;

	if (!pattern->name || whole == FIT_EXACT)
		return whole;
	fit = fit_of(pattern, pattern->name, names);
	if (fit <= whole || (fit != FIT_EXACT && !strcmp(pattern->qualifier, QUALIFIER_EXACT)))
		return whole;
	return has_qualifier(names, pattern->qualifier) ? fit : whole;
}

enum fit pattern_least_fit(const struct pattern *pattern, enum fit best, bool listed)
{
	if (best == FIT_EXACT && pattern->qualifier)
		return FIT_EXACT;
	if (best == FIT_EXACT)
		return listed ? FIT_PRIMARY : FIT_SOURCE;
	/* The * of f(char*) is a pointer, but that of operator* may well be a wildcard. */
	if (best >= FIT_SOURCE && strchr(pattern->text, '('))
		return FIT_SOURCE;
	return best > FIT_GUESS ? FIT_LOOSE : FIT_GUESS;
}
