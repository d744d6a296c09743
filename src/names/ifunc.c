// SPDX-License-Identifier: MIT
#include "names/ifunc.h"

#include <dlfcn.h>
#include <link.h>

#include "elf/relocations.h"
#include "target/proc.h"

/* The address of the GOT slot in @importer where the loader stores the resolver's result, or 0. */
static u64 resolved_slot(const struct object *importer, const struct object *object,
			 const struct symbol *symbol)
{
	return relocation_slot(importer, symbol->version ? NULL : symbol->name,
			       importer == object ? symbol->address : 0);
}

static u64 load_bias(const struct object *object)
{
	u64 address;

	return object_address(object, object->mapped_offset, true, &address) ?
		       object->mapped_at - address :
		       0;
}

/* Whether @address is an implementation, and not the PLT stub of a slot that is not yet bound. */
static bool is_resolved(const struct object *object, u64 address)
{
	GElf_Shdr plt;
	u64 offset;

	return address && object_offset(object, address, true, &offset) &&
	       !(object_find_section(object, ".plt", &plt) && address - plt.sh_addr < plt.sh_size);
}

/* Reads the resolver's result from a GOT slot in a running member. 0 if no slot has it. */
static u64 resolve_in_member(const struct scope *scope, const struct object *object,
			     const struct symbol *symbol)
{
	const struct object *importer;
	u64 resolved = 0, word;

	if (!object->pid)
		return 0;
	vec_for_each(importer, &scope->objects) {
		u64 slot = !resolved && importer->pid == object->pid ?
				   resolved_slot(importer, object, symbol) :
				   0;

		if (slot &&
		    proc_read_memory(scope->proc, object->pid, load_bias(importer) + slot, &word,
				     sizeof(word)) == sizeof(word) &&
		    is_resolved(object, word - load_bias(object)))
			resolved = word - load_bias(object);
	}
	return resolved;
}

/* A static build has no library loaded to compare with. */
#ifndef STATIC_BUILD

struct own_search {
	const struct object *object;
	const struct symbol *symbol;
	int proc;
	u64 resolved;
};

/*
 * If procstat has loaded the same build of the library, its resolver has run on the same CPU and
 * made the same choice. This is a callback for dl_iterate_phdr(), and returns nonzero at that
 * library.
 */
static int resolve_in_own_copy(struct dl_phdr_info *loaded, size_t size, void *context)
{
	struct own_search *search = context;
	const struct symbol *symbol = search->symbol;
	int fd = *loaded->dlpi_name == '/' ? open_as_seen_by(search->proc, 0, loaded->dlpi_name) :
					     -1;
	struct object *own;
	void *code;
	bool same;

	if (fd < 0 || object_open(fd, loaded->dlpi_name, &own, NULL))
		return 0;
	same = object_same_build(search->object, own);
	object_free(own);
	code = !same	       ? NULL :
	       symbol->version ? dlvsym(RTLD_DEFAULT, symbol->name, symbol->version) :
				 dlsym(RTLD_DEFAULT, symbol->name);
	search->resolved = code ? (uintptr_t)code - loaded->dlpi_addr : 0;
	return same;
}

#endif

u64 scope_resolve_ifunc(const struct scope *scope, const struct object *object,
			const struct symbol *symbol)
{
	u64 resolved = resolve_in_member(scope, object, symbol);

#ifndef STATIC_BUILD
	struct own_search search = { .object = object, .symbol = symbol, .proc = scope->proc };

	if (!resolved && dl_iterate_phdr(resolve_in_own_copy, &search))
		resolved = search.resolved;
#endif
	return is_resolved(object, resolved) ? resolved : 0;
}
