// SPDX-License-Identifier: MIT
#include "profile/sites.h"

#include "names/spelling.h"
#include "elf/unwind.h"
#include "runtimes/go.h"
#include "util/text.h"

#define GO_PREEMPT "runtime.asyncPreempt"
#define ENTRY_CODE_SIZE 128 /* the loader's _start has no unwind rule, and often no symbol */

/* A sleep in futex() says little. The function of the program that led there says more. */
static bool is_plumbing(const struct extract *file, const char *name)
{
	static const char *const files[] = { "libc.so",	   "libc-",	"libc++",  "libm.so",
					     "libpthread", "libstdc++", "libstd-", "libgcc_s",
					     "ld-",	   "[vdso]",	NULL };
	static const char *const others[] = { "__", "pthread_", "std::", "<std::", "core::", NULL };

	return text_starts_any(text_basename(file->path), files) ||
	       (file->go ? go_is_standard(name) : text_starts_any(name, others));
}

/* Go has no .eh_frame. These functions begin a goroutine, or the stack of its scheduler. */
static bool is_go_root(const char *name)
{
	static const char roots[] = "goexit mstart rt0_go mcall clone morestack";

	if (!text_starts(name, "runtime."))
		return false;
	name += strlen("runtime.");
	return text_lists(roots, name,
			  strlen(name) - (text_ends(name, GO_ABI0) ? strlen(GO_ABI0) : 0));
}

/*
 * No name holds @address itself, which may come from a word of the stack that only looks like one.
 */
static int name_site(struct site *site, struct stack_table *names, const struct image *image,
		     u64 address)
{
	const struct extract *extract = image->extract;
	const struct unwind_range *range = unwind_range_at(image->object, address);
	struct function_names spelt = { .go = extract->go };
	const struct extract_function *function = image_function_at(image, address, &spelt.name);
	const char *file = text_basename(extract->path);
	char text[LONGEST_FRAME_NAME];
	int result = function ? function_names_fill(&spelt) : 0;

	if (function && !result)
		text_format(text, sizeof(text), function->is_stub ? "%s@plt" : "%s", spelt.shown);
	else if (range)
		text_format(text, sizeof(text), "%s+0x%llx", file, range->address);
	else
		text_format(text, sizeof(text), *file == '[' ? "%s" : "[%s]", file);
	function_names_release(&spelt);
	site->name = stack_table_name(names, text);
	site->in_runtime_file = extract->has_runtime;
	site->into = function ? address - function->address : 0;
	site->is_plumbing = is_plumbing(extract, text) ||
			    (function && (function->in_c_library || function->is_stub));
	/* Go preempts a goroutine by making it call this from any instruction. */
	site->rule.signal |=
		extract->go && (!strcmp(text, GO_PREEMPT) || !strcmp(text, GO_PREEMPT GO_ABI0));
	site->rule.outermost |= extract->go ? is_go_root(text) :
					      !site->has_rule && extract->entry &&
						      address - extract->entry < ENTRY_CODE_SIZE;
	return result;
}

const struct site *site_find_or_add(struct map *sites, struct stack_table *names,
				    const struct image *image, u64 offset)
{
	struct site *site = map_get(sites, image->serial, offset);
	const struct object *object = image->object;
	struct cfi_op ops[MAX_CFI_OPS];
	struct cfi_rule rule = { .ops = ops };
	bool has_rule;
	u64 address;

	if (site)
		return site;
	if (sites->count >= MAX_SITES)
		map_clear(sites, free);
	if (!object_address(object, offset, true, &address))
		address = ~0ULL;
	has_rule = cfi_compile(object->unwind_rules, address, &rule) ||
		   (image->dwarf && cfi_compile(dwarf_getcfi(image->dwarf), address, &rule));
	site = map_find_or_add(sites, image->serial, offset, NULL,
			       sizeof(*site) + rule.count * sizeof(*ops));
	if (!site)
		return NULL;
	site->has_rule = has_rule;
	site->rule = rule;
	site->rule.ops = memcpy(site->ops, ops, rule.count * sizeof(*ops));
	site->called = (u64)image_call_ending_at(image, offset);
	return name_site(site, names, image, address) ? NULL : site;
}
