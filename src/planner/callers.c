// SPDX-License-Identifier: MIT
#include "planner/callers.h"

#include <string.h>

#include "elf/code.h"
#include "elf/relocations.h"

#define MAX_SITES_PER_CALLEE 32
#define MAX_SITES 1000	      /* call sites in one file, and also landings in one file */
#define MAX_CANDIDATES 100000 /* calls that are examined, to choose the sites from */
#define BLOCK_SIZE (1U << 16)
#define LARGEST_SEARCHED (256U << 20)
#define STUB_ALIGNMENT 8

static const struct architecture *const arch = OWN_ARCHITECTURE;

/* A call instruction. Both it and the instruction that it returns to can be probed. */
struct call_site {
	u64 address;
	u64 returns_to;
	void *callee; /* the called function's value in the map of callees */
};

struct call_search {
	const struct object *object;
	const struct map *callees;
	size_t most;
	struct vec *sites;
	struct code_block caller; /* the function that was swept last */
	struct sweep sweep;
};

static void forget_caller(struct call_search *search)
{
	vec_clear(&search->sweep.exits.sites, free);
	sweep_release(&search->sweep);
}

/*
 * Adds a site for @call if it is a real instruction and can be probed. Bytes that look like a call
 * may be data or part of another instruction, so the function around them is swept to find out.
 */
static int check_call(struct call_search *search, const struct code_block *call, void *callee)
{
	const struct object *object = search->object;
	struct code_block caller = function_around(object, call->address);
	struct instruction instruction;
	struct call_site site = { .address = call->address, .callee = callee };

	/* A probe on the caller's first instruction would race with the caller's entry probe. */
	if (!caller.size || caller.address == call->address || arch->decode(call, 0, &instruction))
		return 0;
	if (caller.address != search->caller.address) {
		forget_caller(search);
		search->caller = caller;
		search->sweep = (struct sweep){ .object = object, .architecture = arch };
		if (sweep_function(&search->sweep, caller.address, caller.size))
			return -ENOMEM;
	}
	site.returns_to = call->address + instruction.size;
	if (!sweep_found_instruction(&search->sweep, site.address) ||
	    !sweep_found_instruction(&search->sweep, site.returns_to) ||
	    code_trap_at(object, site.returns_to) == TRAP_NONE)
		return 0;
	return vec_push_copy(search->sites, &site, sizeof(site));
}

static int search_block(struct call_search *search, u64 address, u64 size)
{
	u8 code[BLOCK_SIZE + LONGEST_INSTRUCTION] = { 0 };
	int result = 0;

	/* A damaged section header can claim far more code than the file holds. */
	size = min_u64(size,
		       object_read_code(search->object, address, code, size + LONGEST_INSTRUCTION));
	for (u64 at = 0; !result && at < size && search->sites->count < search->most;
	     at += arch->alignment) {
		struct code_block call = { address + at, LONGEST_INSTRUCTION, code + at };
		u64 target = arch->call_target(call.bytes, call.address);
		void *callee = target ? map_get(search->callees, target, 0) : NULL;

		if (callee)
			result = check_call(search, &call, callee);
	}
	return result;
}

/*
 * Appends to @sites a struct call_site, for the caller to free, for each direct call of one of
 * @callees, until there are @most. The map's keys are (ADDRESS, 0), where the address is that of a
 * function or of a GOT slot. Returns 0 or -ENOMEM.
 */
static int find_calls(const struct object *object, const struct map *callees, size_t most,
		      struct vec *sites)
{
	struct call_search search = {
		.object = object, .callees = callees, .most = most, .sites = sites
	};
	u64 searched = 0;
	GElf_Shdr header;
	int result = 0;

	for (Elf_Scn *section = NULL;
	     callees->count &&
	     (section = object_section(object, section, SHT_PROGBITS, &header));) {
		for (u64 at = 0; !result && header.sh_flags & SHF_EXECINSTR &&
				 at < header.sh_size && searched < LARGEST_SEARCHED;
		     at += BLOCK_SIZE, searched += BLOCK_SIZE)
			result = search_block(&search, header.sh_addr + at,
					      min_u64(BLOCK_SIZE, header.sh_size - at));
	}
	forget_caller(&search);
	return result;
}

static int add_stubs(const struct object *object, const char *plt, u64 slot, struct map *callees)
{
	GElf_Shdr header;

	if (!object_find_section(object, plt, &header))
		return 0;
	for (u64 at = 0; at < min_u64(header.sh_size, 1U << 20); at += STUB_ALIGNMENT) {
		u8 code[LONGEST_INSTRUCTION] = { 0 };
		u64 address = header.sh_addr + at;

		object_read_code(object, address, code, sizeof(code));
		if (arch->stub_slot(code, address) == slot && map_put(callees, address, 0, callees))
			return -ENOMEM;
	}
	return 0;
}

/*
 * Adds to @callees each address through which @object can call the function @name: its own
 * definition, its GOT slot and its PLT stubs. Returns 0 or -ENOMEM.
 */
static int add_callee(const struct object *object, const char *name, struct map *callees)
{
	u64 slot = relocation_slot(object, name, 0);
	const struct symbol *symbol;

	vec_for_each(symbol, &object->symbols) {
		if (!strcmp(symbol->name, name) && map_put(callees, symbol->address, 0, callees))
			return -ENOMEM;
	}
	if (slot &&
	    (map_put(callees, slot, 0, callees) || add_stubs(object, ".plt", slot, callees) ||
	     add_stubs(object, ".plt.sec", slot, callees) ||
	     add_stubs(object, ".plt.got", slot, callees)))
		return -ENOMEM;
	return 0;
}

static int add_call_site(struct planner *planner, const struct object *object,
			 const struct call_site *site)
{
	u64 cookie = *(const u64 *)site->callee | HIT_CALL_SITE;

	if (planner_add_at(planner, object, site->address, (struct probe){ .cookie = cookie }))
		return -ENOMEM;
	return planner_add_at(planner, object, site->returns_to,
			      (struct probe){ .cookie = HIT_RETURN_SITE });
}

int planner_add_call_sites(struct planner *planner, const struct object *object,
			   const struct map *callees)
{
	struct map counts = { 0 }; /* by callee */
	struct vec sites = { 0 };
	int result = find_calls(object, callees, MAX_CANDIDATES, &sites);
	const struct call_site *site;
	size_t added = 0;

	vec_for_each(site, &sites) {
		u32 *count =
			map_find_or_add(&counts, (uintptr_t)site->callee, 0, NULL, sizeof(*count));

		if (!count)
			result = -ENOMEM;
		if (!result && (*count)++ < MAX_SITES_PER_CALLEE && added++ < MAX_SITES)
			result = add_call_site(planner, object, site);
	}
	map_clear(&counts, free);
	vec_clear(&sites, free);
	return result;
}

int planner_add_landings(struct planner *planner, const struct object *object)
{
	static const char *const names[] = { "setjmp",	    "_setjmp",	  "sigsetjmp",
					     "__sigsetjmp", "getcontext", "__cxa_begin_catch" };
	const struct probe landing = { .cookie = HIT_LANDING };
	const struct call_site *site;
	struct map callees = { 0 };
	struct vec sites = { 0 };
	size_t most = planner->draws_tree ? MAX_SITES : MAX_SITES_PER_CALLEE;
	int result = 0;

	for (size_t i = 0; !result && i < ARRAY_SIZE(names); i++)
		result = add_callee(object, names[i], &callees);
	if (!result)
		result = find_calls(object, &callees, most, &sites);
	vec_for_each(site, &sites)
		result = result ? result :
				  planner_add_at(planner, object, site->returns_to, landing);
	vec_clear(&sites, free);
	map_clear(&callees, NULL);
	return result;
}
