// SPDX-License-Identifier: MIT
#include "profile/cfi.h"

#include <dwarf.h>
#include <stdlib.h>

#define MAX_OPERANDS 8

/* Operations are DWARF's own, and these two, which each end an expression. */
#define SET_CFA DW_OP_lo_user
#define SET_REGISTER DW_OP_hi_user

static bool emit(struct cfi_rule *rule, u8 operation, u64 target, u64 number)
{
	if (rule->count == MAX_CFI_OPS || target >= REGISTERS || (s64)number != (s32)number)
		return false;
	rule->ops[rule->count++] = (struct cfi_op){ operation, (u8)target, (s32)number };
	return true;
}

/* Handles what compilers, linkers and C libraries put in unwind tables. */
static bool compile_operation(struct cfi_rule *rule, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_breg0 ... DW_OP_breg31:
		return emit(rule, DW_OP_bregx, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return emit(rule, DW_OP_bregx, op->number, op->number2);
	case DW_OP_regx:
		return emit(rule, DW_OP_bregx, op->number, 0);
	case DW_OP_lit0 ... DW_OP_lit31:
		return emit(rule, DW_OP_consts, 0, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return emit(rule, DW_OP_consts, 0, op->number);
	case DW_OP_plus_uconst:
		return emit(rule, op->atom, 0, op->number);
	case DW_OP_call_frame_cfa:
	case DW_OP_deref:
	case DW_OP_drop:
	case DW_OP_and:
	case DW_OP_ge:
	case DW_OP_minus:
	case DW_OP_mul:
	case DW_OP_plus:
	case DW_OP_shl:
		return emit(rule, op->atom, 0, 0);
	default:
		return op->atom == DW_OP_stack_value;
	}
}

static bool compile_expression(struct cfi_rule *rule, const Dwarf_Op *ops, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!compile_operation(rule, &ops[i]))
			return false;
	return true;
}

/* A register with no rule keeps its value, which is right for each one that a callee must save. */
static bool compile_register(struct cfi_rule *rule, Dwarf_Frame *frame, int number)
{
	Dwarf_Op room[3], *ops;
	bool is_address;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return false;
	if (!count) {
		/* libdw gives NULL for "unchanged", and anything else for "undefined". */
		rule->outermost |= number == REGISTER_RETURN && ops;
		return true;
	}
	is_address = ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx;
	return compile_expression(rule, ops, count) &&
	       (!is_address || emit(rule, DW_OP_deref, 0, 0)) &&
	       emit(rule, SET_REGISTER, (u64)number, 0);
}

bool cfi_compile(Dwarf_CFI *table, u64 address, struct cfi_rule *rule)
{
	Dwarf_Frame *frame;
	Dwarf_Op *ops;
	size_t count;
	bool usable;

	*rule = (struct cfi_rule){ .ops = rule->ops };
	if (!table || dwarf_cfi_addrframe(table, address, &frame))
		return false;
	usable = dwarf_frame_info(frame, NULL, NULL, &rule->signal) == REGISTER_RETURN &&
		 !dwarf_frame_cfa(frame, &ops, &count) && compile_expression(rule, ops, count) &&
		 emit(rule, SET_CFA, 0, 0);
	for (int number = 0; usable && number < REGISTERS; number++)
		usable = compile_register(rule, frame, number);
	free(frame);
	return usable;
}

/* Such a rule has "CFA = SP + a", and "the frame pointer is saved at CFA + b". */
void cfi_find_sp(const struct cfi_rule *rule, struct registers *registers)
{
	const struct cfi_op *ops = rule->ops;

	if (rule->count < 2 || ops[0].code != DW_OP_bregx || ops[0].target != REGISTER_SP ||
	    ops[1].code != SET_CFA)
		return;
	for (u32 i = 2; i < rule->count; i++)
		if (ops[i].code == SET_REGISTER && ops[i].target == REGISTER_FP &&
		    ops[i - 2].code == DW_OP_plus_uconst)
			registers->of[REGISTER_SP] = registers->of[REGISTER_FP] -
						     (u64)((s64)ops[0].number + ops[i - 2].number);
}

struct evaluation {
	const struct registers *callee;
	const struct stack_copy *copy;
	u64 cfa;
	u64 operands[MAX_OPERANDS];
	u32 depth;
};

static bool push(struct evaluation *evaluation, u64 value)
{
	if (evaluation->depth == MAX_OPERANDS)
		return false;
	evaluation->operands[evaluation->depth++] = value;
	return true;
}

static u64 combine(u8 operation, u64 a, u64 b)
{
	switch (operation) {
	case DW_OP_and:
		return a & b;
	case DW_OP_ge:
		return (s64)a >= (s64)b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_shl:
		return a << b % 64;
	default:
		return a + b;
	}
}

static bool run_op(struct evaluation *evaluation, const struct cfi_op *op)
{
	u64 number = (u64)(s64)op->number, top;

	if (op->code == DW_OP_bregx)
		return push(evaluation, evaluation->callee->of[op->target] + number);
	if (op->code == DW_OP_call_frame_cfa)
		return push(evaluation, evaluation->cfa);
	if (op->code == DW_OP_consts)
		return push(evaluation, number);
	if (!evaluation->depth)
		return false;
	top = evaluation->operands[--evaluation->depth];
	if (op->code == DW_OP_drop)
		return true;
	if (op->code == DW_OP_plus_uconst)
		return push(evaluation, top + number);
	if (op->code == DW_OP_deref)
		return stack_copy_read(evaluation->copy, top, &top) && push(evaluation, top);
	return evaluation->depth &&
	       push(evaluation, combine(op->code, evaluation->operands[--evaluation->depth], top));
}

bool cfi_apply(const struct cfi_rule *rule, const struct stack_copy *copy,
	       struct registers *registers)
{
	const struct registers callee = *registers;
	struct evaluation evaluation = { &callee, copy };
	bool good = true;

	for (const struct cfi_op *op = rule->ops; op < rule->ops + rule->count; op++) {
		bool is_cfa = op->code == SET_CFA;

		if (!is_cfa && op->code != SET_REGISTER) {
			good = good && run_op(&evaluation, op);
			continue;
		}
		/* The stack pointer is the CFA, unless a later operation says otherwise. */
		if (good && evaluation.depth)
			registers->of[is_cfa ? REGISTER_SP : op->target] =
				evaluation.operands[evaluation.depth - 1];
		else if (is_cfa || op->target == REGISTER_RETURN)
			return false;
		if (is_cfa)
			evaluation.cfa = registers->of[REGISTER_SP];
		evaluation.depth = 0;
		good = true;
	}
	registers->of[REGISTER_PC] = registers->of[REGISTER_RETURN] & ADDRESS_MASK;
	return true;
}
