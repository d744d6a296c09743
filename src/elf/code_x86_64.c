// SPDX-License-Identifier: MIT
/* x86-64 machine code, decoded by capstone. */
#include "elf/instruction.h"

#ifdef __x86_64__

#include <capstone.h>
#include <dlfcn.h>
#include <string.h>

#define VEX2 0xc5
#define VEX3 0xc4
#define EVEX 0x62
#define NOTRACK 0x3e /* a prefix that marks a switch's jump */

#define TEXT_OF(number) #number
#define LIBRARY(major) "libcapstone.so." TEXT_OF(major)

#ifdef STATIC_BUILD
#define load_library() ((void *)1)
#define function_of(library, name) name
#else
#define load_library() dlopen(LIBRARY(CS_API_MAJOR), RTLD_NOW)
#define function_of(library, name) ((typeof(name) *)dlsym(library, #name))
#endif

struct disassembler {
	csh handle;
	cs_insn *result; /* room for one instruction, with its details */
	typeof(cs_disasm_iter) *next;
	typeof(cs_insn_group) *in_group;
};

/*
 * Returns the one disassembler, or NULL if capstone is not installed. It is loaded on first use:
 * linking the shared library would add 4 MB to every run, and most never need it.
 */
static const struct disassembler *disassembler_load(void)
{
	static struct disassembler tool;
	void *library;

	if (tool.result)
		return &tool;
	library = load_library();
	if (!library || function_of(library, cs_open)(CS_ARCH_X86, CS_MODE_64, &tool.handle))
		return NULL;
	function_of(library, cs_option)(tool.handle, CS_OPT_DETAIL, CS_OPT_ON);
	tool.next = function_of(library, cs_disasm_iter);
	tool.in_group = function_of(library, cs_insn_group);
	tool.result = function_of(library, cs_malloc)(tool.handle);
	return tool.result ? &tool : NULL;
}

static bool is_among(u8 byte, const char *bytes)
{
	return byte && strchr(bytes, byte);
}

/*
 * The kernel refuses to probe some prefixes and privileged instructions, and mistakes some AVX
 * instructions for jumps. pushf is excluded too: single-stepping it would save the trap flag, and a
 * later popf would then kill the process.
 */
static enum trap_kind trap_at(const u8 *code, size_t size)
{
	bool is_push, is_jcc;
	size_t at = 0;

	while (at < size && (is_among(code[at], "\x64\x65\x66\x67\xf2\xf3") || code[at] >> 4 == 4))
		at++;
	if (at == size ||
	    is_among(
		    code[at],
		    "\x26\x2e\x36\x3e\xf0\x62\xc4\xc5\x8e\x9c\xcc\xcd\xce\xcf\xf1\xf4\xfa\xfb\x6c\x6d\x6e\x6f\xe4\xe5\xe6\xe7\xec\xed\xee\xef"))
		return TRAP_NONE;
	is_push = code[at] >= 0x50 && code[at] <= 0x57;
	is_jcc =
		code[at] >> 4 == 7 || (code[at] == 0x0f && at + 1 < size && code[at + 1] >> 4 == 8);
	/* The kernel emulates those, and nop, call and jmp. */
	return is_push || is_jcc || is_among(code[at], "\x90\xe8\xe9\xeb") ? TRAP_EMULATED :
									     TRAP_STEPPED;
}

static bool is_nop(const u8 *code)
{
	return code[0] == 0x90 || (code[0] == 0x0f && code[1] == 0x1f);
}

/* The target of the 32-bit displacement at @code and @address, which ends its instruction. */
static u64 relative_address(const u8 *code, u64 address)
{
	s32 displacement;

	memcpy(&displacement, code, sizeof(displacement));
	return address + sizeof(displacement) + (u64)(s64)displacement;
}

static u64 call_target(const u8 *code, u64 address)
{
	if (code[0] == 0xe8)
		return relative_address(code + 1, address + 1);
	return code[0] == 0xff && code[1] == 0x15 ? relative_address(code + 2, address + 2) : 0;
}

static u64 stub_slot(const u8 *code, u64 address)
{
	size_t at = !memcmp(code, "\xf3\x0f\x1e\xfa", 4) ? 4 : 0; /* endbr64 */

	at += code[at] == 0xf2; /* bnd */
	return code[at] == 0xff && code[at + 1] == 0x25 ?
		       relative_address(code + at + 2, address + at + 2) :
		       0;
}

/* The size of a ModRM byte together with the SIB byte and displacement that it asks for. */
static u32 operand_size(const u8 *modrm)
{
	u8 mode = modrm[0] >> 6, base = modrm[0] & 7;
	bool has_sib = base == 4;

	if (mode == 3)
		return 1;
	if (has_sib)
		base = modrm[1] & 7;
	return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

/*
 * Decodes an instruction with a VEX or EVEX prefix, and returns false for any other. capstone 4
 * lacks many of the AVX-512 instructions in glibc's string functions. No such instruction is a
 * jump, so little but its size is needed, and the prefix determines that.
 */
static bool decode_vector(const u8 *code, struct instruction *instruction)
{
	u32 prefix = code[0] == VEX2 ? 2 : code[0] == VEX3 ? 3 : code[0] == EVEX ? 4 : 0;
	u8 map = code[0] == VEX2 ? 1 : code[1] & (code[0] == EVEX ? 0x07 : 0x1f);
	const u8 *modrm = code + prefix + 1;
	bool has_constant = map == 3 || (map == 1 && is_among(code[prefix],
							      "\x70\x71\x72\x73\xc2\xc4\xc5\xc6"));

	if (!prefix || !is_among(map, code[0] == EVEX ? "\1\2\3\5\6" : "\1\2\3"))
		return false;
	if (map == 1 && code[prefix] == 0x77) { /* vzeroupper has no operand */
		instruction->size = prefix + 1;
		return true;
	}
	instruction->size = prefix + 1 + operand_size(modrm) + has_constant;
	if ((*modrm & 0xc7) == 0x05) {
		instruction->refers_to =
			relative_address(modrm + 1, instruction->address + prefix + 2) +
			has_constant;
		instruction->reads = 1; /* at least */
	}
	return true;
}

/*
 * The size of a system instruction that is newer than capstone, such as rdpkru or those of the
 * shadow stack in the unwinder, or 0. No instruction with one of these opcodes is a jump.
 */
static u32 system_instruction_size(const u8 *code)
{
	u32 at = is_among(code[0], "\x66\xf2\xf3");

	at += code[at] >> 4 == 4; /* REX */
	if (code[at] != 0x0f || !is_among(code[at + 1], "\x01\x1e\xae"))
		return 0;
	return at + 2 + operand_size(code + at + 2);
}

/* NULL if capstone does not know the instruction. */
static const cs_insn *disassemble(const struct disassembler *tool, const struct code_block *block,
				  u64 at)
{
	const u8 *code = block->bytes + at;
	uint64_t address = block->address + at;
	size_t left = block->size - at;

	return tool->next(tool->handle, &code, &left, &address, tool->result) ? tool->result : NULL;
}

static void describe_jump(const cs_insn *decoded, struct instruction *instruction)
{
	const cs_x86 *x86 = &decoded->detail->x86;
	const cs_x86_op *to = &x86->operands[0];
	bool two_bytes = x86->opcode[0] == 0x0f;
	u8 last = x86->opcode[two_bytes];

	if (to->type == X86_OP_IMM) {
		instruction->kind = INSTRUCTION_JUMP;
		instruction->target = (u64)to->imm;
		if (last >> 4 == (two_bytes ? 8 : 7))
			instruction->condition = hit_condition(last & 0xf);
		else
			instruction->tests_register = decoded->id != X86_INS_JMP; /* loop, jrcxz */
		return;
	}
	instruction->kind = INSTRUCTION_INDIRECT_JUMP;
	if (decoded->bytes[0] == NOTRACK ||
	    (to->type == X86_OP_MEM && to->mem.index != X86_REG_INVALID))
		instruction->source = JUMP_FROM_TABLE;
	else if (to->type != X86_OP_MEM)
		instruction->source = JUMP_FROM_REGISTER;
	else if (to->mem.base == X86_REG_RIP)
		instruction->source = JUMP_FROM_GOT;
}

static void describe_memory(const cs_insn *decoded, const cs_x86_op *operand,
			    struct instruction *instruction)
{
	bool reads = decoded->id != X86_INS_LEA && decoded->id != X86_INS_NOP;

	instruction->reads_table =
		reads && (operand->mem.scale >= 4 ||
			  (operand->mem.index != X86_REG_INVALID && operand->size == 4));
	if (operand->mem.base == X86_REG_RIP) {
		instruction->refers_to = decoded->address + decoded->size + (u64)operand->mem.disp;
		instruction->reads = reads ? operand->size : 0;
	}
}

static void describe(const struct disassembler *tool, const cs_insn *decoded,
		     struct instruction *instruction)
{
	const cs_x86 *x86 = &decoded->detail->x86;

	instruction->size = decoded->size;
	instruction->probeable = trap_at(decoded->bytes, decoded->size) != TRAP_NONE;
	for (u8 i = 0; i < x86->op_count; i++)
		if (x86->operands[i].type == X86_OP_MEM)
			describe_memory(decoded, &x86->operands[i], instruction);
	switch (decoded->id) {
	case X86_INS_RET:
		instruction->kind = INSTRUCTION_RETURN;
		break;
	case X86_INS_CALL:
		instruction->kind = INSTRUCTION_CALL;
		instruction->target =
			x86->operands[0].type == X86_OP_IMM ? (u64)x86->operands[0].imm : 0;
		break;
	case X86_INS_NOP:
	case X86_INS_INT3:
		instruction->kind = INSTRUCTION_PADDING;
		break;
	case X86_INS_UD2:
	case X86_INS_HLT:
		instruction->kind = INSTRUCTION_FAULT;
		break;
	default:
		if (x86->op_count &&
		    (tool->in_group(tool->handle, decoded, X86_GRP_JUMP) ||
		     tool->in_group(tool->handle, decoded, X86_GRP_BRANCH_RELATIVE)))
			describe_jump(decoded, instruction);
	}
}

static const char *decode(const struct code_block *block, u64 at, struct instruction *instruction)
{
	const struct disassembler *tool = disassembler_load();
	u8 code[LONGEST_INSTRUCTION] = { 0 };
	const cs_insn *decoded;

	*instruction = (struct instruction){ .address = block->address + at };
	memcpy(code, block->bytes + at, min_u64(sizeof(code), block->size - at));
	if (!tool)
		return "the disassembler, libcapstone, is not installed";
	if (decode_vector(code, instruction))
		return NULL;
	decoded = disassemble(tool, block, at);
	if (decoded)
		describe(tool, decoded, instruction);
	else
		instruction->size = system_instruction_size(code);
	return instruction->size ? NULL :
				   "it has an instruction that the disassembler does not know";
}

static const char *find_go_entry(const struct code_block *function, u64 *entry)
{
	const struct disassembler *tool = disassembler_load();
	bool checks_stack = false;
	const cs_insn *decoded;
	u64 at = 0;

	for (int count = 0; tool && count < GO_PROLOGUE; count++, at += decoded->size) {
		const cs_x86_op *second;
		bool memory;

		decoded = disassemble(tool, function, at);
		if (!decoded)
			break;
		second = &decoded->detail->x86.operands[1];
		memory = decoded->detail->x86.op_count == 2 && second->type == X86_OP_MEM;
		if (!count && memory && second->mem.segment == X86_REG_FS)
			return "it does not keep to the calling convention of Go 1.17 and later";
		if (checks_stack && decoded->id == X86_INS_JBE)
			*entry = decoded->address + decoded->size;
		checks_stack = decoded->id == X86_INS_CMP && memory &&
			       second->mem.base == X86_REG_R14 &&
			       second->mem.disp == GO_STACK_GUARD;
	}
	return NULL;
}

const struct architecture x86_64_code = {
	.alignment = 1,
	.trap_at = trap_at,
	.decode = decode,
	.find_go_entry = find_go_entry,
	.is_nop = is_nop,
	.call_target = call_target,
	.stub_slot = stub_slot,
};

#endif
