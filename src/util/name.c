// SPDX-License-Identifier: MIT
#include "util/name.h"

#include <string.h>

#include "util/util.h"

#define OPERATOR "operator"
#define LONGEST_OPERATOR (sizeof(OPERATOR "<=>") - 1)
#define IMPL "::<impl "

bool name_is_word(char byte)
{
	return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
	       (byte >= '0' && byte <= '9') || byte == '_' || (unsigned char)byte >= 0x80;
}

size_t name_operator_length(const char *start, const char *at, const char *end)
{
	/* An operator comes before any other that is a prefix of it. */
	static const char *const operators[] = { "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=",
						 ">=",	"->",  "()",  "[]",  "<",  ">",	 "," };
	char text[LONGEST_OPERATOR + 1] = "";

	if (*at != 'o' || (at > start && name_is_word(at[-1])))
		return 0;
	for (size_t i = 0; i < LONGEST_OPERATOR && at + i != end && at[i]; i++)
		text[i] = at[i];
	if (strncmp(text, OPERATOR, strlen(OPERATOR)) != 0)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++)
		if (!strncmp(text + strlen(OPERATOR), operators[i], strlen(operators[i])))
			return strlen(OPERATOR) + strlen(operators[i]);
	return 0;
}

/* The < and > in an operator's name, in an arrow or within parentheses are not brackets. */
static const char *angle_group_end(const char *open)
{
	size_t depth = 0, parentheses = 0;

	for (const char *at = open; *at; at++) {
		size_t skipped = name_operator_length(open, at, NULL);

		if (skipped)
			at += skipped - 1;
		else if (!strncmp(at, "->", 2) || !strncmp(at, ".> ", 3)) /* Rust's legacy arrow */
			at++;
		else if (*at == '(')
			parentheses++;
		else if (parentheses)
			parentheses -= *at == ')';
		else if (*at == '<')
			depth++;
		else if (*at == '>' && !--depth)
			return at + 1;
	}
	return NULL;
}

const char *name_group_end(const char *open)
{
	int close = *open == '(' ? ')' : *open == '[' ? ']' : '}';
	size_t depth = 0;

	if (*open == '<')
		return angle_group_end(open);
	for (const char *at = open; *at; at++) {
		if (*at == *open)
			depth++;
		else if (*at == close && !--depth)
			return at + 1;
	}
	return NULL;
}

/* Skips the qualifier of a lambda's enclosing function, as in f() const::{lambda()#1}. */
static const char *skip_inner_qualifier(const char *at)
{
	static const char *const qualifiers[] = { " const", " volatile", " &&", " &" };
	const char *end = at;

	for (size_t i = 0; i < ARRAY_SIZE(qualifiers); i++)
		if (!strncmp(end, qualifiers[i], strlen(qualifiers[i])))
			end += strlen(qualifiers[i]);
	return strncmp(end, "::", 2) ? at : end;
}

void name_drop_arguments(char *name)
{
	const char *at = name;
	char *out = name;

	while (*at) {
		size_t kept = name_operator_length(name, at, NULL);
		/* Go's receiver, as in pkg.(*T).f, stays. */
		bool opens = *at == '<' || (*at == '(' && (out == name || out[-1] != '.'));
		bool after_scope = out - name >= 2 && out[-1] == ':' && out[-2] == ':';
		const char *end = opens ? name_group_end(at) : NULL;

		if (!end) {
			kept = kept ? kept : opens ? strlen(at) : 1;
			memmove(out, at, kept);
			out += kept;
			at += kept;
			continue;
		}
		/*
		 * Drop the "::" or blank too: f::<u8>, a::(anonymous namespace)::f, operator<<
		 * <int>.
		 */
		if (after_scope)
			out -= 2;
		else if (out > name && out[-1] == ' ')
			out--;
		at = skip_inner_qualifier(end);
		if (out == name && !strncmp(at, "::", 2))
			at += 2;
	}
	*out = '\0';
}

/* Where @word is between @at and @end, outside any brackets. */
static const char *find_outside(const char *at, const char *end, const char *word)
{
	while (at && at < end) {
		if (!strncmp(at, word, strlen(word)))
			return at;
		at = strchr("<([", *at) ? name_group_end(at) : at + 1;
	}
	return NULL;
}

bool name_split_rust_method(const char *name, struct rust_method *method)
{
	const char *open = strchr(name, '<'), *first, *last, *middle;
	bool impl = open && open - name >= 2 && !strncmp(open - 2, IMPL, strlen(IMPL));
	const char *rest = impl || open == name ? name_group_end(open) : NULL;
	const char *word = impl ? " for " : " as ";

	if (!rest || strncmp(rest, "::", 2) != 0)
		return false;
	first = impl ? open - 2 + strlen(IMPL) : open + 1;
	last = rest - 1;
	middle = find_outside(first, last, word);
	*method = (struct rust_method){ .type = first,
					.type_length = (int)(last - first),
					.rest = rest };
	if (middle && impl) {
		method->trait = first;
		method->trait_length = (int)(middle - first);
		method->type = middle + strlen(word);
		method->type_length = (int)(last - method->type);
	} else if (middle) {
		method->type_length = (int)(middle - first);
		method->trait = middle + strlen(word);
		method->trait_length = (int)(last - method->trait);
	}
	return true;
}
