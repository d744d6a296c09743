// SPDX-License-Identifier: MIT
/* The search for exits in x86-64 code. The bytes are as GNU as assembles them. */
#include "sweep.h"

#ifdef __x86_64__

#define SEARCH(code) search(&x86_64_code, code, sizeof(code) - 1, false)

static void assert_only_exit(struct exits exits, u32 offset)
{
	assert_exits_at(exits, 1, 1ULL << offset);
}

static void data_that_reads_as_a_return_is_never_probed(void **state)
{
	/* jmp +1; .byte 0xc3; ret; .byte 0xc3 */
	assert_only_exit(SEARCH("\xeb\x01\xc3\xc3\xc3"), 3);
	/* lea rax, [rip+1]; ret; .byte 0xc3 */
	assert_only_exit(SEARCH("\x48\x8d\x05\x01\x00\x00\x00\xc3\xc3"), 7);
	/* lea rax, [rip+3]; jmp [rax+rdi*8]; .byte 0xc3, which may be a table or a case */
	assert_rejected(SEARCH("\x48\x8d\x05\x03\x00\x00\x00\xff\x24\xf8\xc3"));
	/* vmovdqu ymm0, [rip+2]; jmp rdi; then its constant. With a switch, that may be cases. */
	assert_only_exit(SEARCH("\xc5\xfe\x6f\x05\x02\x00\x00\x00\xff\xe7\xc3\xc3\xc3"), 8);
	assert_rejected(SEARCH("\xc5\xfe\x6f\x05\x03\x00\x00\x00\xff\x24\xfe\xc3\xc3\xc3"));
	/* mov al, [rip+0], which is the ret that follows */
	assert_rejected(SEARCH("\xeb\x06\x8a\x05\x00\x00\x00\x00\x74\xf8\xc3"));
}

static void only_a_lock_prefix_may_be_jumped_over(void **state)
{
	/* je +1; lock cmpxchg [rdi], ecx; ret */
	assert_only_exit(SEARCH("\x74\x01\xf0\x0f\xb1\x0f\xc3"), 6);
	/* je +1; mov al, 0xc3; ret */
	assert_rejected(SEARCH("\x74\x01\xb0\xc3\xc3"));
}

static void a_jump_through_a_table_is_a_switch_only_if_it_has_cases(void **state)
{
	/* jmp [rsi+rdi*8]; then a ret, or only padding */
	assert_only_exit(SEARCH("\xff\x24\xfe\xc3"), 3);
	assert_only_exit(SEARCH("\xff\x24\xfe\x90"), 0);
}

static void new_instructions_are_stepped_over_whole(void **state)
{
	/* kmovd eax, k3, whose last byte reads as a ret */
	assert_only_exit(SEARCH("\xc5\xfb\x93\xc3\xc3"), 4);
	/* vpcmpb k0, ymm16, [rdi+0x20], 0xc3 */
	assert_only_exit(SEARCH("\x62\xf3\x7d\x20\x3f\x47\x01\xc3\xc3"), 8);
	/* vpshufd ymm0, [rsp+0xc3c3], 0xc3 */
	assert_only_exit(SEARCH("\xc5\xfd\x70\x84\x24\xc3\xc3\x00\x00\xc3\xc3"), 10);
	/* vzeroupper */
	assert_only_exit(SEARCH("\xc5\xf8\x77\xc3"), 3);
	/* rdsspq rbx; incsspq rcx */
	assert_only_exit(SEARCH("\xf3\x48\x0f\x1e\xcb\xf3\x48\x0f\xae\xe9\xc3"), 10);
	assert_rejected(SEARCH("\x90\xc5\xfd\x70\x84"));
}

static void plt_stubs_are_read(void **state)
{
	/* endbr64; bnd jmp [rip+0x100] */
	static const u8 stub[LONGEST_INSTRUCTION] = "\xf3\x0f\x1e\xfa\xf2\xff\x25\x00\x01";

	assert_int_equal(x86_64_code.stub_slot(stub, BASE), BASE + 11 + 0x100);
	assert_int_equal(x86_64_code.call_target(stub, BASE), 0);
}

UNIT_MAIN(cmocka_unit_test(data_that_reads_as_a_return_is_never_probed),
	  cmocka_unit_test(only_a_lock_prefix_may_be_jumped_over),
	  cmocka_unit_test(a_jump_through_a_table_is_a_switch_only_if_it_has_cases),
	  cmocka_unit_test(new_instructions_are_stepped_over_whole),
	  cmocka_unit_test(plt_stubs_are_read))

#else

static void only_an_x86_64_build_has_this_decoder(void **state)
{
	skip();
}

UNIT_MAIN(cmocka_unit_test(only_an_x86_64_build_has_this_decoder))

#endif
