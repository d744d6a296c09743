// SPDX-License-Identifier: MIT
/*
 * Decoding arm64 machine code. Every instruction is one word and only a few kinds matter here, so
 * they are told apart by their fixed bits. A disassembler would have the further drawback of
 * rejecting every extension that is newer than itself.
 */
#include <string.h>

#include "elf/instruction.h"
#include "util/util.h"

#define WORD_SIZE 4
#define NOP 0xd503201fU
#define BTI_C 0xd503245fU
#define GOROUTINE 28
#define CONDITION_LS 9
#define CONDITION_ALWAYS 14 /* and 15 */

enum kind {
	OTHER,
	JUMP,		  /* b */
	CALL,		  /* bl */
	CALL_REGISTER,	  /* blr */
	JUMP_ON_FLAGS,	  /* b.cond */
	JUMP_ON_ZERO,	  /* cbz, cbnz */
	JUMP_ON_BIT,	  /* tbz, tbnz */
	JUMP_TO_REGISTER, /* br */
	RETURN,
	SIGNED_JUMP,   /* braa and its variants, which check a pointer's signature */
	SIGNED_RETURN, /* retaa, retab */
	ADDRESS,       /* adr */
	PAGE_ADDRESS,  /* adrp */
	LITERAL_LOAD,  /* of data that lies among the code */
	INDEXING,      /* a load from, or the sum of, two registers */
	FAULT,	       /* brk */
	UNPROBEABLE,
};

/* An instruction's kind is that of the first row that matches. */
static const struct {
	u32 mask;
	u32 bits;
	enum kind kind;
} encodings[] = {
	{ 0xfc000000, 0x14000000, JUMP },
	{ 0xfc000000, 0x94000000, CALL },
	{ 0xfffffc1f, 0xd63f0000, CALL_REGISTER },
	{ 0xff000000, 0x54000000, JUMP_ON_FLAGS },
	{ 0x7e000000, 0x34000000, JUMP_ON_ZERO },
	{ 0x7e000000, 0x36000000, JUMP_ON_BIT },
	{ 0xfffffc1f, 0xd61f0000, JUMP_TO_REGISTER },
	{ 0xfffffc1f, 0xd65f0000, RETURN },
	{ 0xfefff800, 0xd61f0800, SIGNED_JUMP },
	{ 0xfffffbff, 0xd65f0bff, SIGNED_RETURN },
	{ 0x9f000000, 0x10000000, ADDRESS },
	{ 0x9f000000, 0x90000000, PAGE_ADDRESS },
	{ 0x3b000000, 0x18000000, LITERAL_LOAD },
	{ 0xffe00c00, 0xf8600800, INDEXING }, /* ldr x, [x, x] */
	{ 0xff000000, 0x8b000000, INDEXING }, /* add x, x, x */
	{ 0xffffffff, NOP, OTHER },
	{ 0xffffff3f, 0xd503241f, OTHER },	 /* bti */
	{ 0xffffff9f, 0xd503231f, OTHER },	 /* paciasp and its variants */
	{ 0xfffff01f, 0xd503201f, UNPROBEABLE }, /* any other hint */
	{ 0xfff8f01f, 0xd500401f, UNPROBEABLE }, /* msr, of a constant */
	{ 0xfff00000, 0xd5100000, UNPROBEABLE }, /* msr, of a register */
	{ 0xffe0001f, 0xd4200000, FAULT },
	{ 0xff000000, 0xd4000000, UNPROBEABLE }, /* svc */
	{ 0xfe000000, 0xd6000000, UNPROBEABLE }, /* any other branch to a register */
	{ 0x3f000000, 0x08000000, UNPROBEABLE }, /* an exclusive or ordered load or store */
	{ 0x3b200c00, 0x19000400, UNPROBEABLE }, /* one phase of a memory copy or fill */
};

/* How the kernel runs each kind after a probe's trap, and what a sweep takes it for. */
static const struct {
	enum trap_kind trap;
	enum instruction_kind common;
} traits[] = {
	[OTHER] = { TRAP_STEPPED, INSTRUCTION_PLAIN },
	[JUMP] = { TRAP_EMULATED, INSTRUCTION_JUMP },
	[CALL] = { TRAP_EMULATED, INSTRUCTION_CALL },
	[CALL_REGISTER] = { TRAP_EMULATED, INSTRUCTION_CALL },
	[JUMP_ON_FLAGS] = { TRAP_EMULATED, INSTRUCTION_JUMP },
	[JUMP_ON_ZERO] = { TRAP_EMULATED, INSTRUCTION_JUMP },
	[JUMP_ON_BIT] = { TRAP_EMULATED, INSTRUCTION_JUMP },
	[JUMP_TO_REGISTER] = { TRAP_EMULATED, INSTRUCTION_INDIRECT_JUMP },
	[RETURN] = { TRAP_EMULATED, INSTRUCTION_RETURN },
	[SIGNED_JUMP] = { TRAP_NONE, INSTRUCTION_INDIRECT_JUMP },
	[SIGNED_RETURN] = { TRAP_NONE, INSTRUCTION_RETURN },
	[ADDRESS] = { TRAP_EMULATED, INSTRUCTION_PLAIN },
	[PAGE_ADDRESS] = { TRAP_EMULATED, INSTRUCTION_PLAIN },
	[LITERAL_LOAD] = { TRAP_NONE, INSTRUCTION_PLAIN },
	[INDEXING] = { TRAP_STEPPED, INSTRUCTION_PLAIN },
	[FAULT] = { TRAP_NONE, INSTRUCTION_FAULT },
	[UNPROBEABLE] = { TRAP_NONE, INSTRUCTION_PLAIN },
};

static u32 word_at(const u8 *code)
{
	u32 word;

	memcpy(&word, code, sizeof(word));
	return word;
}

static enum kind kind_of(u32 word)
{
	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++)
		if ((word & encodings[i].mask) == encodings[i].bits)
			return encodings[i].kind;
	return OTHER;
}

static u32 destination_register(u32 word)
{
	return word & 31;
}

static u32 source_register(u32 word)
{
	return word >> 5 & 31;
}

/* The PC-relative address in @word, for an instruction at @address. */
static u64 target_of(u32 word, u64 address)
{
	enum kind kind = kind_of(word);
	u32 width = kind == JUMP || kind == CALL ? 26 : kind == JUMP_ON_BIT ? 14 : 19;
	u64 words = (width == 26 ? word : word >> 5) & ((1U << width) - 1);
	u64 sign = 1ULL << (width - 1);

	return address + ((words ^ sign) - sign) * WORD_SIZE +
	       (kind == ADDRESS ? word >> 29 & 3 : 0);
}

static enum trap_kind trap_at(const u8 *code, size_t size)
{
	return size < WORD_SIZE ? TRAP_NONE : traits[kind_of(word_at(code))].trap;
}

static bool is_nop(const u8 *code)
{
	return word_at(code) == NOP;
}

static u64 call_target(const u8 *code, u64 address)
{
	return kind_of(word_at(code)) == CALL ? target_of(word_at(code), address) : 0;
}

/* A stub is "adrp x16, PAGE; ldr x17, [x16, OFFSET]; ...", after a bti in a hardened build. */
static u64 stub_slot(const u8 *code, u64 address)
{
	u64 at = word_at(code) == BTI_C ? WORD_SIZE : 0;
	u32 page = word_at(code + at), load = word_at(code + at + WORD_SIZE);
	u64 pages = target_of(page, 0) + (page >> 29 & 3);

	if (kind_of(page) != PAGE_ADDRESS || (load & 0xffc003ff) != 0xf9400211)
		return 0;
	return ((((address + at) >> 12) + pages) << 12) + (load >> 10 & 0xfff) * sizeof(u64);
}

static u32 literal_size(u32 load)
{
	u32 size_code = load >> 30;
	bool vector = load >> 26 & 1;

	return vector || size_code < 2 ? WORD_SIZE << size_code : WORD_SIZE;
}

/*
 * Whether the `br` at @at is a switch's: its register has just been worked out from a table.
 * Compilers make an indirect tail call through x16 or x17 where they can.
 */
static bool is_switch(const u8 *code, u64 at)
{
	u32 through = source_register(word_at(code + at));

	if (through == 16 || through == 17)
		return false;
	for (u64 back = 1; back <= JUMP_TABLE_WINDOW && back * WORD_SIZE <= at; back++) {
		u32 earlier = word_at(code + at - back * WORD_SIZE);

		if (destination_register(earlier) == through && kind_of(earlier) == INDEXING)
			return true;
	}
	return false;
}

/*
 * Whether the `adr` at @at takes the address of a switch's first case, to which an offset from a
 * table elsewhere is then added. A load or store through the register shows that it is the address
 * of data instead.
 */
static bool is_switch_base(const struct code_block *block, u64 at)
{
	u32 base = destination_register(word_at(block->bytes + at));
	u64 end = min_u64(block->size, at + (u64)(JUMP_TABLE_WINDOW + 1) * WORD_SIZE);
	bool added = false;

	for (at += WORD_SIZE; at < end; at += WORD_SIZE) {
		u32 word = word_at(block->bytes + at);
		bool loads_or_stores = (word & 0x0a000000) == 0x08000000;

		if (source_register(word) == base && loads_or_stores)
			return false;
		if (kind_of(word) == JUMP_TO_REGISTER)
			return added;
		added |= source_register(word) == base && kind_of(word) == INDEXING;
	}
	return false;
}

static const char *find_go_entry(const struct code_block *function, u64 *entry)
{
	const u32 load_guard = 0xf9400000 | GO_STACK_GUARD / 8 << 10 | GOROUTINE << 5;
	u64 end = min_u64(function->size, (u64)GO_PROLOGUE * WORD_SIZE);
	bool has_guard = false;

	for (u64 at = 0; at + WORD_SIZE <= end; at += WORD_SIZE) {
		u32 word = word_at(function->bytes + at);

		has_guard |= (word & ~31U) == load_guard;
		if (has_guard && kind_of(word) == JUMP_ON_FLAGS && (word & 15) == CONDITION_LS) {
			*entry = function->address + at + WORD_SIZE;
			break;
		}
	}
	return NULL;
}

static const char *decode(const struct code_block *block, u64 at, struct instruction *instruction)
{
	u64 address = block->address + at;
	enum kind kind;
	u32 word;

	if ((address | block->address | block->size) % WORD_SIZE)
		return "its symbol does not cover whole instructions";
	word = word_at(block->bytes + at);
	kind = kind_of(word);
	*instruction = (struct instruction){
		.address = address,
		.size = WORD_SIZE,
		.kind = !word || word == NOP ? INSTRUCTION_PADDING : traits[kind].common,
		.probeable = traits[kind].trap != TRAP_NONE,
		.tests_register = kind == JUMP_ON_ZERO || kind == JUMP_ON_BIT,
		.reads = kind == LITERAL_LOAD ? literal_size(word) : 0,
	};
	if (instruction->kind == INSTRUCTION_JUMP || kind == CALL)
		instruction->target = target_of(word, address);
	if (kind == JUMP_ON_FLAGS && (word & 15) < CONDITION_ALWAYS)
		instruction->condition = hit_condition(word & 15);
	if (instruction->kind == INSTRUCTION_INDIRECT_JUMP && is_switch(block->bytes, at))
		instruction->source = JUMP_FROM_TABLE;
	if (kind == LITERAL_LOAD || (kind == ADDRESS && !is_switch_base(block, at)))
		instruction->refers_to = target_of(word, address);
	return NULL;
}

const struct architecture arm64_code = {
	.alignment = WORD_SIZE,
	.trap_at = trap_at,
	.decode = decode,
	.find_go_entry = find_go_entry,
	.is_nop = is_nop,
	.call_target = call_target,
	.stub_slot = stub_slot,
};
