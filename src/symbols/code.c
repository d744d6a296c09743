// SPDX-License-Identifier: MIT
/*
 * A probe in the middle of an instruction would corrupt the target, so any doubt about a
 * disassembly rejects it. Taking a jump for an exit by mistake is harmless: at run time an exit
 * only counts if the stack is as it was at the entry.
 */
#include "symbols/code.h"

#include "symbols/sweep.h"

#define LARGEST_FUNCTION (4U << 20)
#define LARGEST_SEARCHED (256U << 20)
#define WINDOW 4 /* the bytes that an architecture's tests read */

#ifdef __x86_64__
static const struct architecture *const own = &x86_64_code;
#else
static const struct architecture *const own = &arm64_code;
#endif

enum first_instruction code_first_instruction(const struct object *object, u64 address)
{
	u8 code[LONGEST_INSTRUCTION];

	return own->classify(code, object_read_code(object, address, code, sizeof(code)));
}

bool code_may_switch_stacks(const struct object *object)
{
	GElf_Shdr text;
	u8 code[1 << 16];
	size_t next;

	if (!object_has_section(object, ".text", &text) || text.sh_size > LARGEST_SEARCHED)
		return true;
	for (u64 at = 0; at < text.sh_size; at += next) {
		size_t size = object_read_code(object, text.sh_addr + at, code,
					       min_u64(sizeof(code), text.sh_size - at));

		for (next = 0; next + WINDOW <= size; next += own->alignment)
			if (own->loads_stack_pointer(code + next))
				return true;
		if (!next)
			break;
	}
	return false;
}

bool code_is_nop(const struct object *object, u64 address)
{
	u8 code[WINDOW] = { 0 };

	object_read_code(object, address, code, sizeof(code));
	return own->is_nop(code);
}

static void sweep_piece(struct sweep *sweep, struct piece *piece)
{
	u8 *code;

	if (!piece->size || piece->size > LARGEST_FUNCTION) {
		sweep->exits->doubt =
			piece->size ? "it is over 4 MB long" : "its symbol has no size";
		return;
	}
	code = malloc(piece->size);
	piece->starts = calloc(piece->size, 1);
	if (!code || !piece->starts)
		sweep->failure = -ENOMEM;
	else if (object_read_code(sweep->object, piece->address, code, piece->size) != piece->size)
		sweep->exits->doubt = "its symbol reaches past the end of the file";
	else
		own->decode(sweep, piece, code);
	free(code);
}

int code_find_exits(const struct object *object, u64 address, u64 size, bool go,
		    struct exits *exits)
{
	struct sweep sweep = { .object = object,
			       .exits = exits,
			       .go = go,
			       .pieces = { { address, size } },
			       .piece_count = 1 };

	exits->entry = address;
	for (size_t i = 0; i < sweep.piece_count && !sweep.failure && !exits->doubt; i++)
		sweep_piece(&sweep, &sweep.pieces[i]);
	if (!sweep.failure)
		sweep_check_targets(&sweep);
	if (exits->doubt)
		vec_clear(&exits->sites, free);
	for (size_t i = 0; i < sweep.piece_count; i++)
		free(sweep.pieces[i].starts);
	vec_clear(&sweep.targets, NULL);
	return sweep.failure;
}
