// SPDX-License-Identifier: MIT
#include "elf/sweep.h"

#include <string.h>

#include "elf/unwind.h"
#include "util/text.h"

#define MAX_EXITS 512
#define LARGEST_FUNCTION (4U << 20)
#define LARGEST_GUESSED 1024U
#define LONGEST_PADDING 15
#define X86_LOCK_PREFIX 0xf0

enum byte_use {
	USE_START = 1, /* of an instruction */
	USE_INSIDE = 2,
	USE_DATA = 4,
};

/* The first symbol at or after @address, or NULL. */
static const struct symbol *symbol_from(const struct object *object, u64 address)
{
	size_t at = address ? count_up_to(&object->symbols, address - 1) : 0;

	return at < object->symbols.count ? object->symbols.items[at] : NULL;
}

const struct symbol *function_named_at(const struct object *object, u64 address)
{
	const struct symbol *symbol = symbol_from(object, address);

	return symbol && symbol->address == address ? symbol : object_symbol_at(object, address);
}

struct code_block function_around(const struct object *object, u64 address)
{
	const struct symbol *symbol = object_symbol_at(object, address);
	const struct unwind_range *range = unwind_range_at(object, address);

	if (symbol)
		return (struct code_block){ .address = symbol->address, .size = symbol->size };
	return range ? (struct code_block){ .address = range->address, .size = range->size } :
		       (struct code_block){ 0 };
}

/* Whether @address is in a PLT, the stubs through which a file calls other files' functions. */
static bool is_in_plt(const struct object *object, u64 address)
{
	static const char *const stubs[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	GElf_Shdr section;

	for (size_t i = 0; i < ARRAY_SIZE(stubs); i++)
		if (object_find_section(object, stubs[i], &section) &&
		    address - section.sh_addr < section.sh_size)
			return true;
	return false;
}

bool is_retpoline(const char *name)
{
	return text_starts(name, "__x86_indirect_thunk") || text_starts(name, "__llvm_retpoline_");
}

static const struct piece *piece_of(const struct sweep *sweep, u64 address)
{
	for (size_t i = 0; i < sweep->piece_count; i++)
		if (address - sweep->pieces[i].code.address < sweep->pieces[i].code.size)
			return &sweep->pieces[i];
	return NULL;
}

static bool has_failed(const struct sweep *sweep)
{
	return sweep->failure || sweep->exits.rejection;
}

static void add_piece(struct sweep *sweep, struct code_block code)
{
	const struct unwind_range *range = unwind_range_at(sweep->object, code.address);
	u8 *memory;

	if (code.size > LARGEST_FUNCTION) {
		sweep->exits.rejection = "it is over 4 MB long";
		return;
	}
	memory = calloc(2, code.size);
	if (!memory) {
		sweep->failure = -ENOMEM;
		return;
	}
	code.bytes = memory + code.size;
	sweep->pieces[sweep->piece_count++] = (struct piece){ .code = code, .uses = memory };
	sweep->has_hidden_code |= range && range->has_handlers;
	if (object_read_code(sweep->object, code.address, memory + code.size, code.size) !=
	    code.size)
		sweep->exits.rejection = "its symbol reaches past the end of the file";
}

static void add_start(struct sweep *sweep, u64 address)
{
	if (vec_push(&sweep->starts, (void *)(uintptr_t)address))
		sweep->failure = -ENOMEM;
}

static void add_site(struct sweep *sweep, struct vec *sites, struct exit_site site)
{
	if (vec_push_copy(sites, &site, sizeof(site)))
		sweep->failure = -ENOMEM;
}

static void add_exit(struct sweep *sweep, const struct instruction *exit, u64 flags, bool certain)
{
	if (!exit->probeable)
		sweep->exits.rejection = "one of its exits is an instruction that cannot be probed";
	if (sweep->exits.sites.count >= MAX_EXITS)
		sweep->exits.rejection = "it has over 512 exits";
	add_site(sweep, &sweep->exits.sites,
		 (struct exit_site){ .address = exit->address,
				     .flags = exit->condition | flags,
				     .target = exit->target,
				     .certain = certain });
}

static void on_indirect_jump(struct sweep *sweep, const struct instruction *jump)
{
	struct exit_site site = { .address = jump->address, .flags = HIT_TAIL_CALL };

	if (jump->source == JUMP_FROM_GOT) {
		add_exit(sweep, jump, HIT_TAIL_CALL, true);
	} else if (unwind_has_frame(sweep->object, jump->address)) {
		sweep->has_hidden_code = true;
	} else if (jump->source == JUMP_FROM_TABLE) {
		sweep->has_hidden_code = true;
		if (jump->probeable)
			add_site(sweep, &sweep->switches, site);
	} else {
		add_exit(sweep, jump, HIT_TAIL_CALL, false);
	}
}

/* Whether a jump out of the known pieces still goes to code that belongs to the function. */
static bool stays_in_function(const struct sweep *sweep, const struct instruction *jump,
			      const struct symbol *symbol)
{
	if (symbol && symbol->cold)
		return true;
	if (symbol ? symbol->address == jump->target : is_in_plt(sweep->object, jump->target))
		return false;
	return sweep->takes_shared_code || unwind_has_frame(sweep->object, jump->address);
}

static void on_jump_out(struct sweep *sweep, struct instruction jump)
{
	const struct symbol *symbol = function_named_at(sweep->object, jump.target);
	struct code_block code = function_around(sweep->object, jump.target);
	bool stays = stays_in_function(sweep, &jump, symbol);

	if (symbol && is_retpoline(symbol->name)) {
		jump.target = 0;
		on_indirect_jump(sweep, &jump);
	} else if (stays && code.size && sweep->piece_count < MAX_PIECES) {
		sweep->exits.shared |=
			!(symbol && symbol->cold) && !unwind_has_frame(sweep->object, jump.address);
		add_piece(sweep, code);
		add_start(sweep, jump.target);
	} else if (jump.tests_register) {
		sweep->exits.rejection = "it can leave by a jump that depends on a register";
	} else {
		add_exit(sweep, &jump, HIT_TAIL_CALL, !stays);
	}
}

static void on_direct_jump(struct sweep *sweep, const struct instruction *jump)
{
	if (jump->target == sweep->exits.entry) {
		/* If the jump turns out not to be taken, the next exit still ends the call. */
		sweep->exits.loops = true;
		add_exit(sweep, jump, HIT_TAIL_CALL | HIT_CONTINUES, false);
	} else if (piece_of(sweep, jump->target)) {
		add_start(sweep, jump->target);
	} else {
		on_jump_out(sweep, *jump);
	}
}

/* Notes a reference into the function itself, where Go and hand-written code keep constants. */
static void on_reference(struct sweep *sweep, const struct instruction *instruction)
{
	const struct piece *piece = piece_of(sweep, instruction->refers_to);
	u64 at = piece ? instruction->refers_to - piece->code.address : 0;

	if (!at)
		return;
	/*
	 * An address that is only taken, and at which the unwind tables show a stack frame, is a
	 * label, as for a computed goto. Any other may be that of data.
	 */
	if (instruction->reads || !unwind_has_frame(sweep->object, instruction->refers_to))
		sweep->may_hold_data = true;
	for (u64 end = min_u64(at + instruction->reads, piece->code.size); at < end; at++)
		piece->uses[at] |= USE_DATA;
}

/* Returns whether the next instruction can run after this one. */
static bool on_instruction(struct sweep *sweep, const struct instruction *instruction)
{
	const struct code_block *own = &sweep->pieces[0].code;

	if (instruction->refers_to)
		on_reference(sweep, instruction);
	switch (instruction->kind) {
	case INSTRUCTION_RETURN:
		add_exit(sweep, instruction, 0, true);
		return false;
	case INSTRUCTION_JUMP:
		on_direct_jump(sweep, instruction);
		return instruction->condition || instruction->tests_register;
	case INSTRUCTION_INDIRECT_JUMP:
		on_indirect_jump(sweep, instruction);
		return false;
	case INSTRUCTION_CALL:
		if (instruction->target > own->address &&
		    instruction->target < own->address + own->size) {
			sweep->calls_inside = true;
			add_start(sweep, instruction->target);
		}
		return true;
	default:
		return instruction->kind != INSTRUCTION_FAULT;
	}
}

/*
 * Decodes from @at until the flow of control leaves, or reaches code that is already decoded.
 * Returns whether it found anything but padding.
 */
static bool decode_run(struct sweep *sweep, const struct piece *piece, u64 at)
{
	bool found = false, goes_on = true;
	u64 since_table = JUMP_TABLE_WINDOW;

	while (goes_on && at < piece->code.size && !(piece->uses[at] & USE_START) &&
	       !has_failed(sweep)) {
		struct instruction instruction;

		sweep->exits.rejection =
			sweep->architecture->decode(&piece->code, at, &instruction);
		if (!sweep->exits.rejection && instruction.size > piece->code.size - at)
			sweep->exits.rejection = "its last instruction reaches past its end";
		if (sweep->exits.rejection)
			break;
		piece->uses[at] |= USE_START;
		for (u32 i = 1; i < instruction.size; i++)
			piece->uses[at + i] |= USE_INSIDE;
		at += instruction.size;
		if (instruction.source == JUMP_FROM_REGISTER && since_table < JUMP_TABLE_WINDOW)
			instruction.source = JUMP_FROM_TABLE;
		since_table = instruction.reads_table ? 0 : since_table + 1;
		found |= instruction.kind != INSTRUCTION_PADDING;
		goes_on = on_instruction(sweep, &instruction) &&
			  !(at < piece->code.size && piece->uses[at] & USE_DATA);
	}
	return found;
}

static void follow_jumps(struct sweep *sweep)
{
	while (sweep->starts.count && !has_failed(sweep)) {
		u64 address = (uintptr_t)sweep->starts.items[--sweep->starts.count];
		const struct piece *piece = piece_of(sweep, address);

		decode_run(sweep, piece, address - piece->code.address);
	}
}

/*
 * gcc can move a switch's rare cases to a cold part that no direct jump leads to. That part's
 * unwind entry follows the function's, and its address is lower. Unless a symbol confirms that it
 * is a cold part, it may be another function.
 */
static void add_cold_part(struct sweep *sweep, u64 function)
{
	const struct unwind_range *range = unwind_range_at(sweep->object, function);
	u64 next = range && range->next < function ? range->next : 0;
	const struct symbol *symbol = object_symbol_at(sweep->object, next);
	struct code_block code = function_around(sweep->object, next);

	if (next && code.size && !piece_of(sweep, next) && sweep->piece_count < MAX_PIECES &&
	    !is_in_plt(sweep->object, next) && (symbol ? symbol->cold : sweep->takes_shared_code))
		add_piece(sweep, code);
}

/* Decodes the bytes that no direct jump leads to: the cases of a switch, or exception handlers. */
static void decode_the_rest(struct sweep *sweep)
{
	for (size_t i = 0; i < sweep->piece_count; i++) {
		const struct piece *piece = &sweep->pieces[i];

		add_cold_part(sweep, piece->code.address);
		for (u64 at = 0; at < piece->code.size && !has_failed(sweep); at++) {
			if (piece->uses[at])
				continue;
			sweep->found_hidden_code |= decode_run(sweep, piece, at);
			follow_jumps(sweep);
		}
	}
	/* Go code reads each of its constants whole, so all of its data is already known. */
	if (sweep->found_hidden_code && sweep->may_hold_data && !sweep->go)
		sweep->exits.rejection =
			"it refers to an address inside itself, so it may hold data";
}

/* Whether the piece has a run of unreached bytes that is too long to be padding. */
static bool has_unreached_bytes(const struct piece *piece)
{
	static const u8 unreached[LONGEST_PADDING + 1];

	return memmem(piece->uses, piece->code.size, unreached, sizeof(unreached));
}

/*
 * Rejects the function if instructions overlap each other or data. The one exception is a jump over
 * a lock prefix, which glibc makes while a process has one thread.
 */
static void check_overlaps(struct sweep *sweep, const struct piece *piece)
{
	for (u64 at = 0; at < piece->code.size; at++) {
		u8 use = piece->uses[at];
		bool after_lock = at && piece->uses[at - 1] == USE_START &&
				  piece->code.bytes[at - 1] == X86_LOCK_PREFIX;

		if (use & USE_DATA && use != USE_DATA)
			sweep->exits.rejection = "it reads its own code, so it may hold data";
		else if (use == (USE_START | USE_INSIDE) && !after_lock)
			sweep->exits.rejection =
				"it jumps into the middle of an instruction, so it may hold data";
	}
}

/*
 * If the function has no code that only an indirect jump could reach, then every indirect jump is a
 * tail call, even one through a table.
 */
static void finish_exits(struct sweep *sweep)
{
	struct exit_site *site;

	vec_for_each(site, &sweep->switches) {
		if (!sweep->found_hidden_code)
			add_site(sweep, &sweep->exits.sites, *site);
	}
	vec_for_each(site, &sweep->exits.sites) {
		if (!site->target && !sweep->found_hidden_code)
			site->certain = true;
		/* If the function calls into its own body, a return may end only that call. */
		if (sweep->calls_inside)
			site->certain = false;
	}
}

/*
 * Bounds a function that has no size, as hand-written code may not. Within that bound, only what
 * jumps lead to is known to be code.
 */
static u64 guess_size(const struct object *object, u64 address)
{
	const struct symbol *next = symbol_from(object, address + 1);

	return next ? min_u64(next->address - address, LARGEST_GUESSED) : LARGEST_GUESSED;
}

int sweep_function(struct sweep *sweep, u64 address, u64 size)
{
	const struct unwind_range *range = unwind_range_at(sweep->object, address);
	bool guessed = !size && !range;

	if (!size)
		size = range ? range->address + range->size - address :
			       guess_size(sweep->object, address);
	sweep->exits.entry = address;
	sweep->has_hidden_code = sweep->go; /* Go resumes in such code after recover() */
	add_piece(sweep, (struct code_block){ .address = address, .size = size });
	if (sweep->go && !has_failed(sweep))
		sweep->exits.rejection = sweep->architecture->find_go_entry(&sweep->pieces[0].code,
									    &sweep->exits.entry);
	add_start(sweep, address);
	follow_jumps(sweep);
	if (guessed)
		sweep->found_hidden_code = sweep->has_hidden_code;
	else if (sweep->has_hidden_code && !has_failed(sweep))
		decode_the_rest(sweep);
	for (size_t i = 0; i < sweep->piece_count && !has_failed(sweep); i++) {
		check_overlaps(sweep, &sweep->pieces[i]);
		sweep->found_hidden_code |= has_unreached_bytes(&sweep->pieces[i]);
	}
	finish_exits(sweep);
	if (sweep->exits.rejection)
		vec_clear(&sweep->exits.sites, free);
	return sweep->failure;
}

bool sweep_found_instruction(const struct sweep *sweep, u64 address)
{
	const struct piece *piece = piece_of(sweep, address);

	return piece && !has_failed(sweep) &&
	       piece->uses[address - piece->code.address] == USE_START;
}

void sweep_release(struct sweep *sweep)
{
	while (sweep->piece_count)
		free(sweep->pieces[--sweep->piece_count].uses);
	vec_clear(&sweep->starts, NULL);
	vec_clear(&sweep->switches, free);
}
