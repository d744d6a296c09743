// SPDX-License-Identifier: MIT
/*
 * A probe in the middle of an instruction would corrupt the target, so any doubt about a
 * disassembly rejects it. Taking a jump for an exit by mistake is harmless: at run time an exit
 * only counts if the stack is as it was at the entry.
 */
#include "symbols/code.h"

#include <string.h>

#include "account/probe.h"
#include "symbols/disassembler.h"

#ifdef __x86_64__

#define LARGEST_FUNCTION (4U << 20)
#define LARGEST_SEARCHED (256U << 20)
#define MAX_EXITS 512
#define MAX_PIECES 8
#define GO_PROLOGUE 8	    /* instructions */
#define GO_STACK_GUARD 0x10 /* its offset in a goroutine */
#define TABLE_REACH 6	    /* instructions from reading a jump table to the jump */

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

enum first_instruction code_first_instruction(const struct object *object, u64 address)
{
	u8 code[16];

	return classify(code, object_read_code(object, address, code, sizeof(code)));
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

bool code_may_switch_stacks(const struct object *object)
{
	GElf_Shdr text;
	u8 code[1 << 16];
	size_t size;

	if (!object_has_section(object, ".text", &text) || text.sh_size > LARGEST_SEARCHED)
		return true;
	for (u64 at = 0; at + 3 <= text.sh_size; at += size - 2) {
		size = object_read_code(object, text.sh_addr + at, code,
					min_u64(sizeof(code), text.sh_size - at));
		for (size_t i = 0; i + 3 <= size; i++)
			if (loads_stack_pointer(code + i))
				return true;
		if (size < 3)
			break;
	}
	return false;
}

bool code_is_nop(const struct object *object, u64 address)
{
	u8 code[2] = { 0 };

	object_read_code(object, address, code, sizeof(code));
	return code[0] == 0x90 || (code[0] == 0x0f && code[1] == 0x1f);
}

/* The function, or a part that the compiler has moved out of its way. */
struct piece {
	u64 address;
	u64 size;
	u8 *starts; /* a flag for each byte at which an instruction starts */
};

struct sweep {
	const struct object *object;
	const struct disassembler *tool;
	csh capstone;
	struct exits *exits;
	bool go;
	struct piece pieces[MAX_PIECES];
	size_t piece_count;
	struct vec targets; /* of jumps within the pieces */
	u64 count;	    /* instructions so far */
	u64 table_read;	    /* the count at the latest that may have read a jump table */
	bool checks_stack;
	int failure;
};

static const struct piece *piece_of(const struct sweep *sweep, u64 address)
{
	for (size_t i = 0; i < sweep->piece_count; i++)
		if (address - sweep->pieces[i].address < sweep->pieces[i].size)
			return &sweep->pieces[i];
	return NULL;
}

static void add_exit(struct sweep *sweep, const cs_insn *instruction, u64 condition, bool certain)
{
	const cs_x86_op *to = &instruction->detail->x86.operands[0];
	bool jump = instruction->id != X86_INS_RET;
	struct exit_site *site;

	if (classify(instruction->bytes, instruction->size) == FIRST_REFUSED)
		sweep->exits->doubt = "one of its exits is an instruction that cannot be probed";
	if (sweep->exits->sites.count == MAX_EXITS)
		sweep->exits->doubt = "it has over 512 exits";
	site = vec_push_new(&sweep->exits->sites, sizeof(*site));
	if (site)
		*site = (struct exit_site){ instruction->address,
					    condition | (jump ? HIT_TAIL_CALL : 0),
					    jump && to->type == X86_OP_IMM ? (u64)to->imm : 0,
					    certain };
	else
		sweep->failure = -ENOMEM;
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

static void on_direct_jump(struct sweep *sweep, const cs_insn *instruction, u64 target)
{
	const u8 *opcode = instruction->detail->x86.opcode;
	const struct symbol *cold =
		piece_of(sweep, target) ? NULL : object_symbol_at(sweep->object, target);
	u8 last = opcode[0] == 0x0f ? opcode[1] : opcode[0];
	bool conditional = last >> 4 == (opcode[0] == 0x0f ? 8 : 7),
	     loops = target == sweep->exits->entry;
	u64 flags = conditional ? HIT_CONDITIONAL | (u64)(last & 0xf) << HIT_CONDITION_SHIFT : 0;

	if (cold && symbol_is_cold(cold->name) && sweep->piece_count < MAX_PIECES)
		sweep->pieces[sweep->piece_count++] = (struct piece){ cold->address, cold->size };
	sweep->exits->loops |= loops;
	if (piece_of(sweep, target) && !loops)
		sweep->failure |= vec_push(&sweep->targets, (void *)(uintptr_t)target);
	else if (conditional || instruction->id == X86_INS_JMP)
		add_exit(sweep, instruction, flags | (loops ? HIT_CONTINUES : 0),
			 !loops && starts_function(sweep->object, target));
}

/* A switch jumps through a table, and stays in the function. Any other such jump is a tail call. */
static void on_indirect_jump(struct sweep *sweep, const cs_insn *instruction, const cs_x86_op *to)
{
	bool table = to->type == X86_OP_MEM ?
			     to->mem.index != X86_REG_INVALID :
			     sweep->table_read && sweep->count - sweep->table_read <= TABLE_REACH;

	if (!table && instruction->bytes[0] != 0x3e) /* notrack, which marks a switch */
		add_exit(sweep, instruction, 0,
			 to->type == X86_OP_MEM && to->mem.base == X86_REG_RIP);
}

/* After growing its stack a Go function starts again, so its entry is probed past that check. */
static void note_go_prologue(struct sweep *sweep, const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;
	const cs_x86_op *second = &x86->operands[1];
	bool memory = x86->op_count == 2 && second->type == X86_OP_MEM;

	if (sweep->count == 1 && memory && second->mem.segment == X86_REG_FS)
		sweep->exits->doubt =
			"it does not keep to the calling convention of Go 1.17 and later";
	if (sweep->checks_stack && instruction->id == X86_INS_JBE)
		sweep->exits->entry = instruction->address + instruction->size;
	sweep->checks_stack = instruction->id == X86_INS_CMP && memory &&
			      second->mem.base == X86_REG_R14 && second->mem.disp == GO_STACK_GUARD;
}

static void on_instruction(struct sweep *sweep, const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;
	const cs_x86_op *first = &x86->operands[0], *second = &x86->operands[1];

	if (++sweep->count <= GO_PROLOGUE && sweep->go)
		note_go_prologue(sweep, instruction);
	if (x86->op_count == 2 && second->type == X86_OP_MEM && instruction->id != X86_INS_LEA &&
	    (second->mem.scale >= 4 || (second->mem.index != X86_REG_INVALID && second->size == 4)))
		sweep->table_read = sweep->count;
	if (instruction->id == X86_INS_RET)
		add_exit(sweep, instruction, 0, true);
	else if (!sweep->tool->in_group(sweep->capstone, instruction, X86_GRP_JUMP) ||
		 !x86->op_count)
		return;
	else if (first->type == X86_OP_IMM)
		on_direct_jump(sweep, instruction, (u64)first->imm);
	else
		on_indirect_jump(sweep, instruction, first);
}

static void sweep_piece(struct sweep *sweep, struct piece *piece, cs_insn *instruction)
{
	size_t left = piece->size <= LARGEST_FUNCTION ? piece->size : 0;
	u8 *code = left ? malloc(left) : NULL;
	uint64_t address = piece->address;
	const u8 *next = code;

	piece->starts = left ? calloc(left, 1) : NULL;
	if (!left)
		sweep->exits->doubt =
			piece->size ? "it is over 4 MB long" : "its symbol has no size";
	else if (!code || !piece->starts)
		sweep->failure = -ENOMEM;
	else if (object_read_code(sweep->object, address, code, left) != left)
		sweep->exits->doubt = "its symbol reaches past the end of the file";
	while (left && !sweep->failure && !sweep->exits->doubt) {
		piece->starts[address - piece->address] = true;
		if (sweep->tool->next(sweep->capstone, &next, &left, &address, instruction))
			on_instruction(sweep, instruction);
		else
			sweep->exits->doubt =
				"it has an instruction that the disassembler does not know";
	}
	free(code);
}

static void check_targets(struct sweep *sweep)
{
	const void *target;

	vec_for_each(target, &sweep->targets) {
		const struct piece *piece = piece_of(sweep, (uintptr_t)target);

		if (!sweep->exits->doubt && !piece->starts[(uintptr_t)target - piece->address])
			sweep->exits->doubt =
				"it jumps into the middle of an instruction, so it may hold data";
	}
}

int code_find_exits(const struct object *object, u64 address, u64 size, bool go,
		    struct exits *exits)
{
	const struct disassembler *tool = disassembler_load();
	struct sweep sweep = { object, tool, 0, exits, go, { { address, size } }, 1 };
	cs_insn *instruction;

	exits->entry = address;
	if (!tool) {
		exits->doubt = "the disassembler, libcapstone, is not installed";
		return 0;
	}
	if (tool->open(CS_ARCH_X86, CS_MODE_64, &sweep.capstone))
		return -ENOMEM;
	tool->option(sweep.capstone, CS_OPT_DETAIL, CS_OPT_ON);
	instruction = tool->allocate(sweep.capstone);
	sweep.failure = instruction ? 0 : -ENOMEM;
	for (size_t i = 0; i < sweep.piece_count && !sweep.failure && !exits->doubt; i++)
		sweep_piece(&sweep, &sweep.pieces[i], instruction);
	if (!sweep.failure)
		check_targets(&sweep);
	if (exits->doubt)
		vec_clear(&exits->sites, free);
	for (size_t i = 0; i < sweep.piece_count; i++)
		free(sweep.pieces[i].starts);
	vec_clear(&sweep.targets, NULL);
	if (instruction)
		tool->release(instruction, 1);
	tool->close(&sweep.capstone);
	return sweep.failure;
}

#else

enum first_instruction code_first_instruction(const struct object *object, u64 address)
{
	return FIRST_STEPPED;
}

bool code_may_switch_stacks(const struct object *object)
{
	return false;
}

bool code_is_nop(const struct object *object, u64 address)
{
	u8 code[4] = { 0 };

	object_read_code(object, address, code, sizeof(code));
	return !memcmp(code, "\x1f\x20\x03\xd5", sizeof(code));
}

int code_find_exits(const struct object *object, u64 address, u64 size, bool go,
		    struct exits *exits)
{
	*exits = (struct exits){ address, .doubt = "exits are only found in x86-64 code" };
	return 0;
}

#endif
