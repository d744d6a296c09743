// SPDX-License-Identifier: MIT
#include "symbols/sweep.h"

#include "account/probe.h"

#define MAX_EXITS 512

static const struct piece *piece_of(const struct sweep *sweep, u64 address)
{
	for (size_t i = 0; i < sweep->piece_count; i++)
		if (address - sweep->pieces[i].address < sweep->pieces[i].size)
			return &sweep->pieces[i];
	return NULL;
}

static void add_exit(struct sweep *sweep, struct branch branch, u64 flags, bool certain)
{
	struct exit_site *site;

	if (!branch.probeable)
		sweep->exits->doubt = "one of its exits is an instruction that cannot be probed";
	if (sweep->exits->sites.count == MAX_EXITS)
		sweep->exits->doubt = "it has over 512 exits";
	site = vec_push_new(&sweep->exits->sites, sizeof(*site));
	if (!site) {
		sweep->failure = -ENOMEM;
		return;
	}
	*site = (struct exit_site){ .address = branch.address,
				    .flags = branch.condition | flags,
				    .target = branch.target,
				    .certain = certain };
}

void sweep_return(struct sweep *sweep, struct branch branch)
{
	add_exit(sweep, branch, 0, true);
}

static bool starts_function(const struct object *object, u64 address)
{
	static const char *const stubs[] = { ".plt", ".plt.sec", ".plt.got" };
	const struct symbol *symbol = object_symbol_at(object, address);
	GElf_Shdr section;

	for (size_t i = 0; !symbol && i < ARRAY_SIZE(stubs); i++)
		if (object_has_section(object, stubs[i], &section) &&
		    address - section.sh_addr < section.sh_size)
			return true;
	return symbol && symbol->address == address && !symbol_is_cold(symbol->name);
}

void sweep_direct_jump(struct sweep *sweep, struct branch branch)
{
	const struct symbol *cold = piece_of(sweep, branch.target) ?
					    NULL :
					    object_symbol_at(sweep->object, branch.target);

	if (cold && symbol_is_cold(cold->name) && sweep->piece_count < MAX_PIECES)
		sweep->pieces[sweep->piece_count++] = (struct piece){ cold->address, cold->size };
	if (branch.target == sweep->exits->entry) {
		/* If such a jump is not taken after all, the function's next exit still ends the
		 * call. */
		sweep->exits->loops = true;
		add_exit(sweep, branch, HIT_TAIL_CALL | HIT_CONTINUES, false);
	} else if (piece_of(sweep, branch.target)) {
		if (vec_push(&sweep->targets, (void *)(uintptr_t)branch.target))
			sweep->failure = -ENOMEM;
	} else if (branch.tests_register) {
		sweep->exits->doubt = "it can leave by a jump that depends on a register";
	} else {
		add_exit(sweep, branch, HIT_TAIL_CALL,
			 starts_function(sweep->object, branch.target));
	}
}

void sweep_indirect_jump(struct sweep *sweep, struct branch branch, bool certain)
{
	add_exit(sweep, branch, HIT_TAIL_CALL, certain);
}

void sweep_check_targets(struct sweep *sweep)
{
	const void *target;

	vec_for_each(target, &sweep->targets) {
		const struct piece *piece = piece_of(sweep, (uintptr_t)target);

		if (!sweep->exits->doubt && !piece->starts[(uintptr_t)target - piece->address])
			sweep->exits->doubt =
				"it jumps into the middle of an instruction, so it may hold data";
	}
}
