// SPDX-License-Identifier: MIT
/* The search for exits in arm64 code, on any machine. The words are as GNU as assembles them. */
#include "sweep.h"

#define RET 0xd65f03c0
#define NOP 0xd503201f
#define SEARCH(go, ...) \
	search(&arm64_code, (const u32[]){ __VA_ARGS__ }, sizeof((u32[]){ __VA_ARGS__ }), go)

/* @expected has a bit for each word that is an exit. */
static void assert_exits(struct exits exits, u32 expected)
{
	assert_exits_at(exits, sizeof(u32), expected);
}

static void returns_and_tail_calls_are_exits(void **state)
{
	/* cbz x0, +12; bl +4096; ret; b +4096 */
	assert_exits(SEARCH(false, 0xb4000060, 0x94000400, RET, 0x14000400), 0xc);
	/* mov x16, x0; br x16 */
	assert_exits(SEARCH(false, 0xaa0003f0, 0xd61f0200), 0x2);
	/* ldr x1, [x0]; br x1 */
	assert_exits(SEARCH(false, 0xf9400001, 0xd61f0020), 0x2);
}

static void a_switch_is_no_exit(void **state)
{
	/* adr x2, +12; add x1, x2, w1, sxtb #2; br x1; ret */
	assert_exits(SEARCH(false, 0x10000062, 0x8b218841, 0xd61f0020, RET), 0x8);
}

static void a_conditional_tail_call_has_its_condition(void **state)
{
	struct exits exits = SEARCH(false, 0x54ff8001 /* b.ne -4096 */, RET);
	const struct exit_site *jump = exits.sites.items[0];

	assert_int_equal(jump->target, BASE - 4096);
	assert_int_equal(jump->flags, HIT_TAIL_CALL | hit_condition(1));
	assert_exits(exits, 0x3);
	assert_rejected(SEARCH(false, 0xb5008000 /* cbnz x0, +4096 */, RET));
}

static void a_loop_to_the_entry_is_no_new_call(void **state)
{
	struct exits exits = SEARCH(false, NOP, 0x3707ffe0 /* tbnz w0, #0, -4 */, RET);

	assert_true(exits.loops);
	assert_true(((struct exit_site *)exits.sites.items[0])->flags & HIT_CONTINUES);
	assert_exits(exits, 0x6);
}

static void data_that_reads_as_a_return_is_never_probed(void **state)
{
	assert_exits(SEARCH(false, 0x58000040 /* ldr x0, +8 */, RET, RET, RET), 0x2);
	assert_exits(SEARCH(false, 0x18000040 /* ldr w0, +8 */, RET, RET, RET), 0x2);
	assert_exits(SEARCH(false, 0x10000040 /* adr x0, +8 */, RET, RET), 0x2);
	/* In Go, code that no jump leads to is searched too, but not the constants among it. */
	assert_exits(SEARCH(true, 0x18000040 /* ldr w0, +8 */, RET, RET, RET), 0xa);
	/* adr x2, +16; ldrsw x1, [x2, x0, lsl #2]; add x1, x2, x1; br x1; then its table */
	assert_rejected(SEARCH(false, 0x10000082, 0xb8a07841, 0x8b010041, 0xd61f0020, RET));
	/* ldr w0, +8; b +4, which is that data */
	assert_rejected(SEARCH(false, 0x18000040, 0x14000001, RET));
}

static void a_go_function_begins_past_its_stack_check(void **state)
{
	/* ldr x16, [x28, #16]; cmp sp, x16; b.ls +8; ret; bl +4096; b -20 */
	struct exits exits =
		SEARCH(true, 0xf9400b90, 0xeb3063ff, 0x54000049, RET, 0x94000400, 0x17fffffb);

	assert_int_equal(exits.entry, BASE + 12);
	assert_false(exits.loops);
	assert_exits(exits, 0x8);
}

static void calls_and_plt_stubs_are_read(void **state)
{
	/* bti c; adrp x16, +0x21000; ldr x17, [x16, #24] */
	static const u32 stub[4] = { 0xd503245f, 0xb0000110, 0xf9400e11 };
	static const u32 call[4] = { 0x97fffc00 /* bl -4096 */ };

	assert_int_equal(arm64_code.stub_slot((const u8 *)stub, BASE + 0x640), BASE + 0x21018);
	assert_int_equal(arm64_code.call_target((const u8 *)call, BASE), BASE - 4096);
	assert_int_equal(arm64_code.call_target((const u8 *)stub, BASE), 0);
}

static void what_the_kernel_cannot_probe_is_known(void **state)
{
	static const struct {
		u32 word;
		enum trap_kind expected;
	} cases[] = {
		{ 0xa9bf7bfd, TRAP_STEPPED },  /* stp x29, x30, [sp, #-16]! */
		{ 0xd503233f, TRAP_STEPPED },  /* paciasp */
		{ 0xd503245f, TRAP_STEPPED },  /* bti c */
		{ 0xd53bd040, TRAP_STEPPED },  /* mrs x0, tpidr_el0 */
		{ 0x90000000, TRAP_EMULATED }, /* adrp x0, 0 */
		{ 0xd50323bf, TRAP_NONE },     /* autiasp */
		{ 0xc85f7c01, TRAP_NONE },     /* ldxr x1, [x0] */
		{ 0xd4000001, TRAP_NONE },     /* svc #0 */
		{ 0x58000040, TRAP_NONE },     /* ldr x0, +8 */
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(arm64_code.trap_at((const u8 *)&cases[i].word, 4),
				 cases[i].expected);
	assert_rejected(SEARCH(false, 0xd65f0bff /* retaa */));
}

/* The flags after `cmp a, b` must make each condition agree with C's comparison. */
static void conditions_agree_with_comparisons(void **state)
{
	for (int turn = 0; turn < 10000; turn++) {
		u32 a = (u32)random_below(8) << 29, b = (u32)random_below(8) << 29;
		s32 difference;
		bool overflow = __builtin_sub_overflow((s32)a, (s32)b, &difference);
		u64 flags = (u64)(difference < 0) << 31 | (u64)(a == b) << 30 |
			    (u64)(a >= b) << 29 | (u64)overflow << 28;
		const bool truths[] = { a == b, a >= b, difference<0, overflow, a> b,
					(s32)a >= (s32)b, (s32)a > (s32)b };

		for (u32 condition = 0; condition < 2 * ARRAY_SIZE(truths); condition++)
			assert_int_equal(arm64_condition_holds(condition, flags),
					 truths[condition / 2] ^ (condition & 1));
	}
}

UNIT_MAIN(cmocka_unit_test(returns_and_tail_calls_are_exits), cmocka_unit_test(a_switch_is_no_exit),
	  cmocka_unit_test(a_conditional_tail_call_has_its_condition),
	  cmocka_unit_test(a_loop_to_the_entry_is_no_new_call),
	  cmocka_unit_test(data_that_reads_as_a_return_is_never_probed),
	  cmocka_unit_test(a_go_function_begins_past_its_stack_check),
	  cmocka_unit_test(calls_and_plt_stubs_are_read),
	  cmocka_unit_test(what_the_kernel_cannot_probe_is_known),
	  cmocka_unit_test(conditions_agree_with_comparisons))
