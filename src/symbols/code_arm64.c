// SPDX-License-Identifier: MIT
/*
 * arm64 machine code. Every instruction is one word and only a few kinds matter here, so they are
 * told apart by their fixed bits. A disassembler would also reject each extension newer than
 * itself.
 */
#include <string.h>

#include "account/probe.h"
#include "symbols/sweep.h"

#define WORD_SIZE 4
#define NOP 0xd503201fU
#define FRAME_POINTER 29
#define STACK_POINTER 31
#define GOROUTINE 28
#define CONDITION_LS 9
#define CONDITION_ALWAYS 14 /* and 15 */

enum kind {
	OTHER,
	JUMP,		  /* b */
	CALL,		  /* bl, blr */
	JUMP_ON_FLAGS,	  /* b.cond */
	JUMP_ON_ZERO,	  /* cbz, cbnz */
	JUMP_ON_BIT,	  /* tbz, tbnz */
	JUMP_TO_REGISTER, /* br */
	RETURN,
	SIGNED_JUMP,   /* braa and its kin, which check a pointer's signature */
	SIGNED_RETURN, /* retaa, retab */
	ADDRESS,       /* adr */
	PAGE_ADDRESS,  /* adrp */
	LITERAL_LOAD,  /* of data that lies among the code */
	INDEXING,      /* a load from, or the sum of, two registers */
	UNPROBEABLE,
};

/* The first row that fits counts. */
static const struct {
	u32 mask;
	u32 bits;
	enum kind kind;
} encodings[] = {
	{ 0xfc000000, 0x14000000, JUMP },
	{ 0xfc000000, 0x94000000, CALL },
	{ 0xfffffc1f, 0xd63f0000, CALL },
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
	{ 0xffffff9f, 0xd503231f, OTHER },	 /* paciasp and its kin */
	{ 0xfffff01f, 0xd503201f, UNPROBEABLE }, /* any other hint */
	{ 0xfff8f01f, 0xd500401f, UNPROBEABLE }, /* msr, of a constant */
	{ 0xfff00000, 0xd5100000, UNPROBEABLE }, /* msr, of a register */
	{ 0xff000000, 0xd4000000, UNPROBEABLE }, /* svc, brk */
	{ 0xfe000000, 0xd6000000, UNPROBEABLE }, /* any other branch to a register */
	{ 0x3f000000, 0x08000000, UNPROBEABLE }, /* an exclusive or ordered load or store */
	{ 0x3b200c00, 0x19000400, UNPROBEABLE }, /* a step of a memory copy or fill */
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

/* The address that an instruction at @address gives relative to itself. */
static u64 target_of(u32 word, u64 address)
{
	enum kind kind = kind_of(word);
	u32 width = kind == JUMP ? 26 : kind == JUMP_ON_BIT ? 14 : 19;
	u64 words = (kind == JUMP ? word : word >> 5) & ((1U << width) - 1);
	u64 sign = 1ULL << (width - 1);

	return address + ((words ^ sign) - sign) * WORD_SIZE +
	       (kind == ADDRESS ? word >> 29 & 3 : 0);
}

static enum first_instruction classify(const u8 *code, size_t size)
{
	switch (size < WORD_SIZE ? UNPROBEABLE : kind_of(word_at(code))) {
	case OTHER:
	case INDEXING:
		return FIRST_STEPPED;
	case SIGNED_JUMP:
	case SIGNED_RETURN:
	case LITERAL_LOAD:
	case UNPROBEABLE:
		return FIRST_REFUSED;
	default:
		return FIRST_EMULATED;
	}
}

/* A move to sp from any register but the frame pointer. */
static bool loads_stack_pointer(const u8 *code)
{
	u32 word = word_at(code), from = source_register(word);

	return (word & 0xfffffc1f) == 0x9100001f && from != FRAME_POINTER && from != STACK_POINTER;
}

static bool is_nop(const u8 *code)
{
	return word_at(code) == NOP;
}

/*
 * Sets `starts` for every word that is not data. Go and hand-written code keep constants inside a
 * function, and a breakpoint on one that reads as a return would change it.
 */
static void find_instructions(const struct piece *piece, const u8 *code)
{
	for (u64 at = 0; at < piece->size; at += WORD_SIZE)
		piece->starts[at] = true;
	for (u64 at = 0; at < piece->size; at += WORD_SIZE) {
		u32 word = word_at(code + at), size_code = word >> 30;
		bool vector = word >> 26 & 1;
		u64 data, size;

		if (!piece->starts[at] || kind_of(word) != LITERAL_LOAD)
			continue;
		data = target_of(word, at);
		size = vector || size_code < 2 ? WORD_SIZE << size_code : WORD_SIZE;
		for (u64 end = data + size; data < end && data < piece->size; data += WORD_SIZE)
			piece->starts[data] = false;
	}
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
	for (u64 back = 1; back <= TABLE_REACH && back * WORD_SIZE <= at; back++) {
		u32 earlier = word_at(code + at - back * WORD_SIZE);

		if (destination_register(earlier) == through && kind_of(earlier) == INDEXING)
			return true;
	}
	return false;
}

/* After growing its stack a Go function starts again, so its entry is probed past that check. */
static void skip_go_prologue(struct sweep *sweep, const struct piece *piece, const u8 *code)
{
	const u32 load_guard = 0xf9400000 | GO_STACK_GUARD / 8 << 10 | GOROUTINE << 5;
	bool has_guard = false;

	for (u64 at = 0; at < piece->size && at < GO_PROLOGUE * WORD_SIZE; at += WORD_SIZE) {
		u32 word = word_at(code + at);

		has_guard |= (word & ~31U) == load_guard;
		if (has_guard && kind_of(word) == JUMP_ON_FLAGS && (word & 15) == CONDITION_LS) {
			sweep->exits->entry = piece->address + at + WORD_SIZE;
			return;
		}
	}
}

static void on_branch(struct sweep *sweep, const u8 *code, u64 at, u64 address)
{
	u32 word = word_at(code + at);
	enum kind kind = kind_of(word);
	struct branch branch = {
		.address = address,
		.probeable = classify(code + at, WORD_SIZE) != FIRST_REFUSED,
		.tests_register = kind == JUMP_ON_ZERO || kind == JUMP_ON_BIT,
	};

	if (kind == RETURN || kind == SIGNED_RETURN) {
		sweep_return(sweep, branch);
	} else if (kind == JUMP_TO_REGISTER || kind == SIGNED_JUMP) {
		if (!is_switch(code, at))
			sweep_indirect_jump(sweep, branch, false);
	} else if (kind == JUMP || kind == JUMP_ON_FLAGS || branch.tests_register) {
		branch.target = target_of(word, address);
		if (kind == JUMP_ON_FLAGS && (word & 15) < CONDITION_ALWAYS)
			branch.condition = hit_condition(word & 15);
		sweep_direct_jump(sweep, branch);
	}
}

static void decode(struct sweep *sweep, const struct piece *piece, const u8 *code)
{
	bool points_inside = false, jumps_to_register = false;

	if ((piece->address | piece->size) % WORD_SIZE) {
		sweep->exits->doubt = "its symbol does not cover whole instructions";
		return;
	}
	if (sweep->go && piece == sweep->pieces)
		skip_go_prologue(sweep, piece, code);
	find_instructions(piece, code);
	for (u64 at = 0; at < piece->size && !sweep->failure && !sweep->exits->doubt;
	     at += WORD_SIZE) {
		u32 word = word_at(code + at);

		if (!piece->starts[at])
			continue;
		on_branch(sweep, code, at, piece->address + at);
		jumps_to_register |= kind_of(word) == JUMP_TO_REGISTER;
		if (kind_of(word) == ADDRESS)
			points_inside |= target_of(word, at) && target_of(word, at) < piece->size;
	}
	/* A switch takes the address of its first case, and Go that of a place to return to. */
	if (points_inside && !jumps_to_register && !sweep->go)
		sweep->exits->doubt = "it takes an address inside itself, so it may hold data";
}

const struct architecture arm64_code = {
	.alignment = WORD_SIZE,
	.classify = classify,
	.loads_stack_pointer = loads_stack_pointer,
	.is_nop = is_nop,
	.decode = decode,
};
