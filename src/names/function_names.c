// SPDX-License-Identifier: MIT
#include "names/function_names.h"

#include "names/demangle.h"
#include "util/text.h"

#define RUST_HASH_DIGITS 16

bool symbol_is_part(const char *symbol)
{
	return strstr(symbol, ".part.");
}

/* For a clone, such as f.isra.0, the length of the original symbol. Otherwise 0. */
static size_t original_length(const char *symbol)
{
	static const char *const endings[] = {
		".isra.",   ".constprop.",   ".lto_priv.", ".llvm.",
		".__uniq.", ".specialized.", ".argelim",   ".argprom"
	};
	const char *dot = strchr(symbol, '.');

	for (size_t i = 0; dot && !symbol_is_part(dot) && i < ARRAY_SIZE(endings); i++)
		if (text_starts(dot, endings[i]))
			return (size_t)(dot - symbol);
	return 0;
}

const char *rust_hash(const char *symbol)
{
	for (const char *at = symbol; (at = strstr(at, "17h")); at++)
		if (strspn(at + 3, "0123456789abcdef") == RUST_HASH_DIGITS &&
		    at[3 + RUST_HASH_DIGITS] == 'E')
			return at + 2;
	return NULL;
}

/* Which of a constructor's or destructor's up to three variants @symbol is, or NULL. */
static const char *variant_of(const char *symbol)
{
	enum gnu_v3_ctor_kinds constructor = is_gnu_v3_mangled_ctor(symbol);
	enum gnu_v3_dtor_kinds destructor = is_gnu_v3_mangled_dtor(symbol);

	if (constructor == gnu_v3_complete_object_ctor || destructor == gnu_v3_complete_object_dtor)
		return "complete";
	if (constructor == gnu_v3_base_object_ctor || destructor == gnu_v3_base_object_dtor)
		return "base";
	return destructor == gnu_v3_deleting_dtor ? "deleting" : NULL;
}

char *function_qualifier(const struct function_names *names, char out[QUALIFIER_SIZE])
{
	const struct symbol *symbol = names->symbol;
	const char *hash = names->full ? rust_hash(names->name) : NULL;
	const char *variant = names->full && !hash ? variant_of(names->name) : NULL;

	if (symbol && symbol->version)
		snprintf(out, QUALIFIER_SIZE, "%s", symbol->version);
	else if (hash)
		snprintf(out, QUALIFIER_SIZE, "%.*s", 1 + RUST_HASH_DIGITS, hash);
	else if (variant)
		snprintf(out, QUALIFIER_SIZE, "%s", variant);
	else if (symbol && symbol->default_version)
		snprintf(out, QUALIFIER_SIZE, "@%s", symbol->default_version);
	else
		snprintf(out, QUALIFIER_SIZE, QUALIFIER_EXACT);
	return out;
}

int function_names_fill(struct function_names *names)
{
	const char *version = names->symbol ? names->symbol->version : NULL;
	size_t length = original_length(names->name);

	names->with_version = version ? text_new("%s@%s", names->name, version) : NULL;
	names->versioned = version ? names->with_version : names->name;
	if (!names->versioned)
		return -ENOMEM;
	names->bare = demangle(names->name, 0);
	names->full = names->bare ? demangle(names->name, DMGL_PARAMS | DMGL_ANSI) : NULL;
	names->original = length ? strndup(names->name, length) : NULL;
	names->shown = names->full ? names->full : names->versioned;
	names->has_return_type = names->full && !text_starts(names->full, names->bare);
	names->primary[0] = names->name;
	names->primary[1] =
		symbol_is_part(names->name) ? NULL : names->bare; /* `bare` lacks the .part */
	names->primary[2] = names->full;
	names->primary[3] = names->original;
	return length && !names->original ? -ENOMEM : 0;
}

void function_names_release(struct function_names *names)
{
	free(names->with_version);
	free(names->bare);
	free(names->full);
	free(names->original);
}
