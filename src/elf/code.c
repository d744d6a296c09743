// SPDX-License-Identifier: MIT
#include "elf/code.h"

#define LONGEST_WRAPPER 4096

static const struct architecture *const arch = OWN_ARCHITECTURE;

enum trap_kind code_trap_at(const struct object *object, u64 address)
{
	u8 code[LONGEST_INSTRUCTION];

	return arch->trap_at(code, object_read_code(object, address, code, sizeof(code)));
}

bool code_is_nop(const struct object *object, u64 address)
{
	u8 code[LONGEST_INSTRUCTION] = { 0 };

	object_read_code(object, address, code, sizeof(code));
	return arch->is_nop(code);
}

bool code_goes_to(const struct object *object, u64 address, u64 size, u64 callee)
{
	u8 code[LONGEST_WRAPPER];
	struct code_block block = { .address = address, .bytes = code };
	struct instruction instruction;

	block.size = object_read_code(object, address, code, min_u64(size, sizeof(code)));
	for (u64 at = 0; at < block.size && !arch->decode(&block, at, &instruction);
	     at += instruction.size)
		if (instruction.target == callee)
			return true;
	return false;
}
