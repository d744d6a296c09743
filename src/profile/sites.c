// SPDX-License-Identifier: MIT
#include "profile/sites.h"

#include "symbols/spelling.h"
#include "symbols/unwind.h"
#include "util/text.h"

#define ENTRY_CODE_SIZE 128 /* the loader's _start has no unwind rule, and often no symbol */

static bool starts_with_any(const char *text, const char *const *starts)
{
	while (*starts && !text_starts(text, *starts))
		starts++;
	return *starts;
}

/* A sleep in futex() says little. The function of the program that led there says more. */
static bool is_plumbing(const struct object *object, const char *name)
{
	static const char *const files[] = { "libc.so",	   "libc-",	"libc++",  "libm.so",
					     "libpthread", "libstdc++", "libstd-", "libgcc_s",
					     "ld-",	   "[vdso]",	NULL };
	static const char *const go[] = { "runtime.", "runtime/", "internal/",	"syscall.",
					  "sync.",    "os.",	  "time.Sleep", NULL };
	static const char *const others[] = { "__", "pthread_", "std::", "<std::", "core::", NULL };

	return starts_with_any(text_basename(object->path), files) ||
	       starts_with_any(name, object->go ? go : others);
}

/* Go has no unwind tables. These functions begin a goroutine, or the stack of its scheduler. */
static bool is_go_root(const char *name)
{
	static const char roots[] = "goexit mstart rt0_go mcall clone morestack";

	if (!text_starts(name, "runtime."))
		return false;
	name += strlen("runtime.");
	return text_lists(roots, name,
			  strlen(name) - (text_ends(name, GO_ABI0) ? strlen(GO_ABI0) : 0));
}

/* Of the names for one function, the one that a programmer would use is the first. */
static const struct symbol *best_symbol_at(const struct object *object, u64 address)
{
	const struct symbol *symbol = object_symbol_at(object, address);

	if (!symbol || !symbol->address)
		return symbol;
	return object->symbols.items[count_up_to(&object->symbols, symbol->address - 1)];
}

/*
 * No name holds @address itself, which may come from a word of the stack that only looks like one.
 */
static int name_site(struct site *site, struct stack_table *names, const struct object *object,
		     u64 address)
{
	const struct unwind_range *range = unwind_range_at(object, address);
	const struct symbol *symbol = best_symbol_at(object, address);
	struct function_names spelt = { symbol ? symbol->name : NULL, NULL, object->go };
	const char *file = text_basename(object->path);
	char text[LONGEST_FRAME_NAME];
	int result = symbol ? function_names_fill(&spelt) : 0;

	if (symbol && !result)
		text_format(text, sizeof(text), "%s", spelt.shown);
	else if (range)
		text_format(text, sizeof(text), "%s+0x%llx", file, range->address);
	else
		text_format(text, sizeof(text), *file == '[' ? "%s" : "[%s]", file);
	function_names_release(&spelt);
	site->name = stack_table_name(names, text);
	site->into = symbol ? address - symbol->address : 0;
	site->is_plumbing = is_plumbing(object, text);
	site->rule.outermost |= object->go ? is_go_root(text) :
					     !site->has_rule && object->entry &&
						     address - object->entry < ENTRY_CODE_SIZE;
	return result;
}

/* If the instruction that ends at @address is a direct call: how far its target is from there. */
static u64 distance_called(const struct object *object, u64 address)
{
#ifdef __x86_64__
	u8 code[5];
	s32 distance;

	if (object_read_code(object, address - 4, code, sizeof(code)) < sizeof(code) ||
	    code[0] != 0xe8)
		return 0;
	memcpy(&distance, code + 1, sizeof(distance));
	return (u64)(s64)distance + 1;
#else
	u32 code;

	if (object_read_code(object, address - 3, (u8 *)&code, sizeof(code)) < sizeof(code) ||
	    code >> 26 != 0x25)
		return 0;
	return (u64)((s64)(s32)(code << 6) / 16) - 3;
#endif
}

const struct site *site_need(struct map *sites, struct stack_table *names,
			     const struct image *image, u64 offset)
{
	struct site *site = map_get(sites, image->serial, offset);
	const struct object *object = image->object;
	struct cfi_step steps[MAX_CFI_STEPS];
	struct cfi_rule rule = { .steps = steps };
	bool has_rule;
	u64 address;

	if (site)
		return site;
	if (sites->count >= MAX_SITES)
		map_clear(sites, free);
	if (!object_address(object, offset, true, &address))
		address = ~0ULL;
	has_rule = cfi_compile(object, address, &rule);
	site = map_need(sites, image->serial, offset, NULL,
			sizeof(*site) + rule.count * sizeof(*steps));
	if (!site)
		return NULL;
	site->has_rule = has_rule;
	site->rule = rule;
	site->rule.steps = memcpy(site->steps, steps, rule.count * sizeof(*steps));
	site->called = distance_called(object, address);
	return name_site(site, names, object, address) ? NULL : site;
}
