// SPDX-License-Identifier: MIT
/* x86-64 machine code, decoded by capstone. */
#include "symbols/sweep.h"

#ifdef __x86_64__

#include <string.h>

#include "account/probe.h"
#include "symbols/disassembler.h"

static bool is_among(u8 byte, const char *bytes)
{
	return byte && strchr(bytes, byte);
}

/* The kernel refuses some prefixes and privileged instructions, and mistakes some AVX for jumps. */
static enum first_instruction classify(const u8 *code, size_t size)
{
	size_t at = 0;

	while (at < size && (is_among(code[at], "\x64\x65\x66\x67\xf2\xf3") || code[at] >> 4 == 4))
		at++;
	if (at == size ||
	    is_among(
		    code[at],
		    "\x26\x2e\x36\x3e\xf0\x62\xc4\xc5\x8e\xcc\xcd\xce\xcf\xf1\xf4\xfa\xfb\x6c\x6d\x6e\x6f\xe4\xe5\xe6\xe7\xec\xed\xee\xef"))
		return FIRST_REFUSED;
	return code[at] >> 3 == 0x50 >> 3 || code[at] >> 4 == 7 ||
			       is_among(code[at], "\x90\xe8\xe9\xeb") ?
		       FIRST_EMULATED :
		       FIRST_STEPPED;
}

/*
 * A move to rsp from an argument's register, or from memory that is not the function's own frame.
 */
static bool loads_stack_pointer(const u8 *code)
{
	u8 mode = code[2] >> 6, middle = code[2] >> 3 & 7, last = code[2] & 7;

	if (code[0] == 0x48 && code[1] == 0x89)
		return mode == 3 && last == 4 && (middle == 6 || middle == 7 || middle == 2);
	return (code[0] == 0x48 || code[0] == 0x49) && (code[1] == 0x8b || code[1] == 0x87) &&
	       middle == 4 && !(code[0] == 0x48 && last == 5 && mode);
}

static bool is_nop(const u8 *code)
{
	return code[0] == 0x90 || (code[0] == 0x0f && code[1] == 0x1f);
}

struct decoding {
	struct sweep *sweep;
	const struct disassembler *tool;
	csh capstone;
	u64 count;	/* instructions so far */
	u64 table_read; /* the count at the latest that may have read a jump table */
	bool starts_go_function;
	bool checks_stack;
};

static struct branch branch_of(const cs_insn *instruction)
{
	return (struct branch){
		.address = instruction->address,
		.probeable = classify(instruction->bytes, instruction->size) != FIRST_REFUSED,
	};
}

static void on_direct_jump(struct sweep *sweep, const cs_insn *instruction, u64 target)
{
	const u8 *opcode = instruction->detail->x86.opcode;
	u8 last = opcode[0] == 0x0f ? opcode[1] : opcode[0];
	struct branch branch = branch_of(instruction);

	branch.target = target;
	if (last >> 4 == (opcode[0] == 0x0f ? 8 : 7))
		branch.condition = hit_condition(last & 0xf);
	else
		branch.tests_register = instruction->id != X86_INS_JMP; /* loop, jrcxz */
	sweep_direct_jump(sweep, branch);
}

/* A switch jumps through a table, and stays in the function. Any other such jump is a tail call. */
static void on_indirect_jump(const struct decoding *self, const cs_insn *instruction,
			     const cs_x86_op *to)
{
	bool table = to->type == X86_OP_MEM ?
			     to->mem.index != X86_REG_INVALID :
			     self->table_read && self->count - self->table_read <= TABLE_REACH;

	if (!table && instruction->bytes[0] != 0x3e) /* notrack, which marks a switch */
		sweep_indirect_jump(self->sweep, branch_of(instruction),
				    to->type == X86_OP_MEM && to->mem.base == X86_REG_RIP);
}

/* After growing its stack a Go function starts again, so its entry is probed past that check. */
static void note_go_prologue(struct decoding *self, const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;
	const cs_x86_op *second = &x86->operands[1];
	bool memory = x86->op_count == 2 && second->type == X86_OP_MEM;

	if (self->count == 1 && memory && second->mem.segment == X86_REG_FS)
		self->sweep->exits->doubt =
			"it does not keep to the calling convention of Go 1.17 and later";
	if (self->checks_stack && instruction->id == X86_INS_JBE)
		self->sweep->exits->entry = instruction->address + instruction->size;
	self->checks_stack = instruction->id == X86_INS_CMP && memory &&
			     second->mem.base == X86_REG_R14 && second->mem.disp == GO_STACK_GUARD;
}

static void on_instruction(struct decoding *self, const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;
	const cs_x86_op *first = &x86->operands[0], *second = &x86->operands[1];

	if (++self->count <= GO_PROLOGUE && self->starts_go_function)
		note_go_prologue(self, instruction);
	if (x86->op_count == 2 && second->type == X86_OP_MEM && instruction->id != X86_INS_LEA &&
	    (second->mem.scale >= 4 || (second->mem.index != X86_REG_INVALID && second->size == 4)))
		self->table_read = self->count;
	if (instruction->id == X86_INS_RET)
		sweep_return(self->sweep, branch_of(instruction));
	else if (!self->tool->in_group(self->capstone, instruction, X86_GRP_JUMP) || !x86->op_count)
		return;
	else if (first->type == X86_OP_IMM)
		on_direct_jump(self->sweep, instruction, (u64)first->imm);
	else
		on_indirect_jump(self, instruction, first);
}

static void decode(struct sweep *sweep, const struct piece *piece, const u8 *code)
{
	struct decoding self = { .sweep = sweep,
				 .tool = disassembler_load(),
				 .starts_go_function = sweep->go && piece == sweep->pieces };
	uint64_t address = piece->address;
	size_t left = piece->size;
	cs_insn *instruction;

	if (!self.tool) {
		sweep->exits->doubt = "the disassembler, libcapstone, is not installed";
		return;
	}
	if (self.tool->open(CS_ARCH_X86, CS_MODE_64, &self.capstone)) {
		sweep->failure = -ENOMEM;
		return;
	}
	self.tool->option(self.capstone, CS_OPT_DETAIL, CS_OPT_ON);
	instruction = self.tool->allocate(self.capstone);
	if (!instruction)
		sweep->failure = -ENOMEM;
	while (instruction && left && !sweep->failure && !sweep->exits->doubt) {
		piece->starts[address - piece->address] = true;
		if (self.tool->next(self.capstone, &code, &left, &address, instruction))
			on_instruction(&self, instruction);
		else
			sweep->exits->doubt =
				"it has an instruction that the disassembler does not know";
	}
	if (instruction)
		self.tool->release(instruction, 1);
	self.tool->close(&self.capstone);
}

const struct architecture x86_64_code = {
	.alignment = 1,
	.classify = classify,
	.loads_stack_pointer = loads_stack_pointer,
	.is_nop = is_nop,
	.decode = decode,
};

#endif
