// SPDX-License-Identifier: MIT
#include "names/pattern.h"

#include <fnmatch.h>
#include <string.h>

#include "util/name.h"
#include "util/text.h"

#define GLOB_SIZE 4096

struct trial {
	const char *glob;
	bool go;
	enum fit fit;
};

/*
 * Returns a copy of the longest identifier that any match of @glob must contain. The search stops
 * at a character class, an escape or a qualifier, as what follows may not be literal.
 */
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
	/* A short word may be the "as" of Rust's <T as Trait>, which <impl Trait for T> lacks. */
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
	if (*name != '<' || !name_split_rust_method(name, &method) || method.trait)
		return 0;
	pattern->unwrapped = text_new("%.*s%s", method.type_length, method.type, method.rest);
	return pattern->unwrapped ? 0 : -ENOMEM;
}

void pattern_release(struct pattern *pattern)
{
	free(pattern->name);
	free(pattern->unwrapped);
	free(pattern->word);
}

/* Compares two names. A blank only matters between words, so f(char *,int) is f(char*, int). */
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

/*
 * Copies @glob to @out, escaping the star of a Go receiver (*T). With @brackets it also escapes the
 * [ of type arguments, as in f[T].
 */
static char *escape_go(char out[GLOB_SIZE], const char *glob, bool brackets)
{
	char *end = out;

	for (const char *at = glob; *at && end < out + GLOB_SIZE - 2; at++) {
		bool receiver = at - glob >= 2 && !strncmp(at - 2, ".(*", 3) && name_is_word(at[1]);

		if (receiver || (brackets && *at == '[' && at > glob && name_is_word(at[-1])))
			*end++ = '\\';
		*end++ = *at;
	}
	*end = '\0';
	return out;
}

static bool wildcards_match(const struct trial *trial, const char *spelling)
{
	char glob[GLOB_SIZE];

	if (!trial->go || !strpbrk(trial->glob, "(["))
		return !fnmatch(trial->glob, spelling, 0);
	return !fnmatch(escape_go(glob, trial->glob, false), spelling, 0) ||
	       !fnmatch(escape_go(glob, trial->glob, true), spelling, 0);
}

static void try_spelling(void *context, const char *spelling, enum spelling_kind kind)
{
	struct trial *trial = context;
	enum fit by_wildcards = kind == SPELLING_SOURCE ? FIT_LOOSE : FIT_GUESS;
	enum fit by_text = kind == SPELLING_GUESS ? FIT_GUESS : FIT_SOURCE;

	if (trial->fit < by_text && same_but_for_blanks(trial->glob, spelling))
		trial->fit = by_text;
	else if (trial->fit < by_wildcards && wildcards_match(trial, spelling))
		trial->fit = by_wildcards;
}

static enum fit fit_of(const struct pattern *pattern, const char *glob,
		       const struct function_names *names)
{
	struct trial trial = { .glob = glob, .go = names->go };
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
		if (trial.fit < FIT_LOOSE && wildcards_match(&trial, spelling))
			trial.fit = spelling == names->full && names->has_return_type ? FIT_GUESS :
											FIT_LOOSE;
	}
	/* The other spellings are slow to make, and could not improve on a match of "*". */
	if (!has_word || !strcmp(glob, "*"))
		return trial.fit;
	function_spellings(names, try_spelling, &trial);
	if (!trial.fit && pattern->unwrapped &&
	    glob == (pattern->name ? pattern->name : pattern->text)) {
		trial.glob = pattern->unwrapped;
		function_spellings(names, try_spelling, &trial);
		/* T::f also fits a trait's method, which <T>::f does not mean. */
		return trial.fit ? FIT_GUESS : FIT_NONE;
	}
	return trial.fit;
}

static bool has_qualifier(const struct function_names *names, const char *wanted)
{
	const struct symbol *symbol = names->symbol;
	char own[QUALIFIER_SIZE], *end;

	if (!strcmp(wanted, function_qualifier(names, own)))
		return true;
	if (!symbol)
		return false;
	if (symbol->default_version && !strcmp(wanted + (*wanted == '@'), symbol->default_version))
		return true;
	return !strncmp(wanted, "0x", 2) && strtoull(wanted, &end, 16) == symbol->address && !*end;
}

enum fit pattern_fit(const struct pattern *pattern, const struct function_names *names)
{
	/* The whole text is tried as a name first, because a Go symbol can contain "@". */
	enum fit whole = fit_of(pattern, pattern->text, names), fit;
	bool own_name;

	if (!pattern->name || whole == FIT_EXACT)
		return whole;
	fit = fit_of(pattern, pattern->name, names);
	own_name = fit == FIT_EXACT || (fit == FIT_PRIMARY && !names->original);
	if (fit <= whole || (!own_name && !strcmp(pattern->qualifier, QUALIFIER_EXACT)))
		return whole;
	return has_qualifier(names, pattern->qualifier) ? fit : whole;
}

enum fit pattern_least_fit(const struct pattern *pattern, enum fit best)
{
	if (best == FIT_EXACT && pattern->qualifier)
		return FIT_EXACT;
	if (best == FIT_EXACT)
		return FIT_SOURCE;
	/* The * of f(char*) is a pointer, but that of operator* may well be a wildcard. */
	if (best >= FIT_SOURCE && strchr(pattern->text, '('))
		return FIT_SOURCE;
	return best > FIT_GUESS ? FIT_LOOSE : FIT_GUESS;
}
