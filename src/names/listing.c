// SPDX-License-Identifier: MIT
/*
 * A function is listed by its name, with a qualifier if that name would match another function too.
 * To detect that, each file gets an index of the spellings that pattern.c matches without
 * wildcards.
 */
#include "names/listing.h"

#include <string.h>

#include "elf/usdt.h"
#include "util/map.h"
#include "util/text.h"

/* The functions that one spelling matches. */
struct meaning {
	u64 function; /* identity_of() the first one */
	bool several;
};

struct listing {
	struct scope *scope;
	struct map meanings; /* struct meaning, by object and key_of() the spelling */
	struct map indexed;  /* the objects whose functions are in `meanings` */
	struct map listed;   /* what has a line already, by object, and by function and name */

	/* The function that is being added to `meanings`. */
	const struct object *object;
	u64 function;
	int result;
};

/* A kernel probe is attached by name, so there the name is all that tells functions apart. */
static u64 identity_of(const struct function_names *names)
{
	return names->symbol ? names->symbol->address : map_key_of(0, names->name);
}

/* The map key for NAME or NAME@QUALIFIER. It ignores blanks, as a pattern may omit them. */
static u64 key_of(const char *name, const char *qualifier)
{
	u64 key = 0;

	for (; *name; name++)
		if (*name != ' ')
			key = map_key_of(key, (char[]){ *name, '\0' });
	return qualifier ? map_key_of(map_key_of(key, "@"), qualifier) : key;
}

static void add_meaning(struct listing *listing, const char *name, const char *qualifier)
{
	size_t before = listing->meanings.count;
	struct meaning *meaning = map_find_or_add(&listing->meanings, (uintptr_t)listing->object,
						  key_of(name, qualifier), NULL, sizeof(*meaning));

	if (!meaning)
		listing->result = -ENOMEM;
	else if (listing->meanings.count > before)
		meaning->function = listing->function;
	else if (meaning->function != listing->function)
		meaning->several = true;
}

static void index_spelling(void *listing, const char *spelling, enum spelling_kind kind)
{
	if (kind != SPELLING_GUESS)
		add_meaning(listing, spelling, NULL);
}

static void index_names(struct listing *listing, const struct function_names *names)
{
	char qualifier[QUALIFIER_SIZE];

	function_qualifier(names, qualifier);
	add_meaning(listing, names->shown, NULL);
	add_meaning(listing, names->shown, qualifier);
	add_meaning(listing, names->name, qualifier);
	for (size_t i = 0; i < PRIMARY_SPELLINGS; i++)
		if (names->primary[i])
			add_meaning(listing, names->primary[i], NULL);
	/* A constructor's qualifier is its variant, but NAME@VERSION matches it too. */
	if (names->symbol && names->symbol->default_version) {
		add_meaning(listing, names->shown, names->symbol->default_version);
		add_meaning(listing, names->name, names->symbol->default_version);
	}
	function_spellings(names, index_spelling, listing);
}

static int index_function(struct listing *listing, const struct object *object, const char *name,
			  const struct symbol *symbol)
{
	struct function_names names = { .name = name,
					.symbol = symbol,
					.go = object && object->go };

	listing->object = object;
	listing->function = identity_of(&names);
	listing->result = function_names_fill(&names);
	if (!listing->result)
		index_names(listing, &names);
	function_names_release(&names);
	return listing->result;
}

static int index_kernel(struct listing *listing)
{
	struct vec all = { 0 };
	const struct match *match;
	struct error error;
	int result = match_functions(listing->scope, "*", KERNEL_OBJECT, &all, &error);

	vec_for_each(match, &all)
		result = result ? result : index_function(listing, NULL, match->symbol, NULL);
	vec_clear(&all, match_free);
	return result ? -ENOMEM : 0;
}

static int index_object(struct listing *listing, const struct object *object)
{
	const struct symbol *symbol;

	if (map_get(&listing->indexed, (uintptr_t)object, 0))
		return 0;
	if (map_put(&listing->indexed, (uintptr_t)object, 0, listing))
		return -ENOMEM;
	if (!object)
		return index_kernel(listing);
	vec_for_each(symbol, &object->symbols) {
		if (!symbol->cold && index_function(listing, object, symbol->name, symbol))
			return -ENOMEM;
	}
	return 0;
}

static bool is_ambiguous(const struct listing *listing, const struct object *object,
			 const char *name, const char *qualifier)
{
	const struct meaning *meaning =
		map_get(&listing->meanings, (uintptr_t)object, key_of(name, qualifier));

	return meaning && meaning->several;
}

/* Returns @name, with a qualifier if it needs one, for the caller to free. NULL for no memory. */
static char *qualify(const struct listing *listing, const struct object *object,
		     const struct function_names *names, const char *name)
{
	char qualifier[QUALIFIER_SIZE];

	if (!is_ambiguous(listing, object, name, NULL))
		return strdup(name);
	function_qualifier(names, qualifier);
	if (names->symbol && is_ambiguous(listing, object, name, qualifier))
		snprintf(qualifier, sizeof(qualifier), "0x%llx", names->symbol->address);
	return text_new("%s@%s", name, qualifier);
}

/* If the demangled name is too long for a probe spec, uses the symbol, or else the address. */
static int add_function(const struct listing *listing, const struct object *object,
			const struct function_names *names, struct vec *lines)
{
	struct probe_parts parts = { .kind = object ? SPEC_UPROBE : SPEC_KPROBE,
				     .path = object ? object->path : NULL };
	char *name = qualify(listing, object, names, names->shown), address[32];
	int result;

	parts.name = name;
	if (name && !probe_spec_fits(&parts)) {
		free(name);
		parts.name = name = qualify(listing, object, names, names->name);
	}
	if (name && !probe_spec_fits(&parts) && names->symbol) {
		snprintf(address, sizeof(address), "*@0x%llx", names->symbol->address);
		parts.name = address;
	}
	result = name ? vec_adopt(lines, probe_spec_format(&parts)) : -ENOMEM;
	free(name);
	return result;
}

static int add_match(struct listing *listing, const struct match *match, struct vec *lines)
{
	struct function_names names = { .name = match->entry ? match->entry->name : match->symbol,
					.symbol = match->entry };
	u64 key = map_key_of(map_key_of(identity_of(&names), "@"), match->name);
	int result;

	if (map_get(&listing->listed, (uintptr_t)match->object, key))
		return 0;
	if (map_put(&listing->listed, (uintptr_t)match->object, key, listing) ||
	    index_object(listing, match->object))
		return -ENOMEM;
	result = function_names_fill(&names);
	if (!result)
		result = add_function(listing, match->object, &names, lines);
	function_names_release(&names);
	return result;
}

int listing_add_functions(struct scope *scope, const struct vec *matches, struct vec *lines)
{
	struct listing listing = { .scope = scope };
	const struct match *match;
	int result = 0;

	vec_for_each(match, matches)
		result = result ? result : add_match(&listing, match, lines);
	map_clear(&listing.meanings, free);
	map_clear(&listing.indexed, NULL);
	map_clear(&listing.listed, NULL);
	return result;
}

/* Escapes @text to a glob that matches only it, as a USDT provider and name are always globs. */
static char *glob_of(const char *text)
{
	char *glob = calloc(2 * strlen(text) + 1, 1), *out = glob;

	for (; glob && *text; text++) {
		if (strchr("*?[\\", *text))
			*out++ = '\\';
		*out++ = *text;
	}
	return glob;
}

int listing_add_usdts(const struct object *object, struct vec *lines)
{
	struct vec usdts = { 0 };
	const struct usdt *usdt;
	int result = object_read_usdts(object, &usdts);

	vec_for_each(usdt, &usdts) {
		char *provider = glob_of(usdt->provider), *name = glob_of(usdt->name);
		struct probe_parts parts = {
			.kind = SPEC_USDT, .path = object->path, .group = provider, .name = name
		};

		if (!result)
			result = provider && name ? vec_adopt(lines, probe_spec_format(&parts)) :
						    -ENOMEM;
		free(provider);
		free(name);
	}
	vec_clear(&usdts, free);
	return result;
}
