// SPDX-License-Identifier: MIT
/* The rules that tell a mutex from the other uses of a futex, on made-up memory. */
#include "account/futex.h"

#include <string.h>

#include "unit.h"

#define PRIVATE 0x80
#define WAIT (FUTEX_OP_WAIT | PRIVATE)
#define WAIT_OF_GLIBC (FUTEX_OP_WAIT_BITSET | PRIVATE | 0x100)
#define OWNER 4711

/* The waiter's address space. */
static struct memory {
	u32 before[3];
	u32 futex;
	u32 after[4];
	u64 return_address;
	u8 own_code[32]; /* up to the system call */
	u8 callers_code[32];
} memory;

static void read_memory(const struct futex_waiter *waiter, u64 address, void *out, u32 size)
{
	memset(out, 0, size);
	if (address <= sizeof(memory) - size)
		memcpy(out, (const char *)&memory + address, size);
}

static bool locks_on(enum syscall_abi abi, u32 op, u32 value, struct memory made_up)
{
	struct futex_waiter waiter = { offsetof(struct memory, futex),
				       op,
				       value,
				       abi,
				       .ip = offsetof(struct memory, callers_code),
				       .sp = offsetof(struct memory, return_address),
				       .link = abi == ABI_ARM64 ? sizeof(memory) : 0 };
	enum futex_use use = futex_use_of((u64[]){ waiter.address, op, value, 0 });

	memory = made_up;
	memory.return_address = sizeof(memory);
	return use == FUTEX_UNCLEAR ? futex_memory_shows_lock(&waiter, read_memory) :
				      use == FUTEX_LOCKS;
}

#define locks(op, value, ...) \
	locks_on(ABI_X86_64, op, value, (struct memory){ .futex = 0, __VA_ARGS__ })

static void some_arguments_settle_it(void **state)
{
	assert_true(locks(FUTEX_OP_LOCK_PI, 0));
	assert_true(locks(WAIT, FUTEX_HAS_WAITERS | OWNER));
	assert_true(locks(WAIT_OF_GLIBC, FUTEX_HAS_WAITERS | OWNER)); /* a timed robust mutex */
	assert_false(locks(WAIT, 0, .after = { 0, OWNER, 1 }));
	assert_false(locks(WAIT, ~0U));
}

static void a_mutex_of_glibc_has_an_owner(void **state)
{
	assert_true(locks(WAIT, 2, .after = { 0, OWNER, 1, 0 }));
	assert_true(locks(WAIT_OF_GLIBC, 2, .after = { 0, OWNER, 9, 0 }));
	assert_true(locks(WAIT, 2, .after = { 3, OWNER, 1, 1 })); /* recursive */
	assert_true(locks_on(ABI_I386, WAIT, 2, (struct memory){ .after = { 0, OWNER, 0, 1 } }));
}

static void a_counter_at_2_is_no_mutex(void **state)
{
	assert_false(locks(WAIT, 2));
	assert_false(locks(WAIT_OF_GLIBC, 2));
	assert_false(locks(FUTEX_OP_WAIT, 2, .after = { 4, 128, 8, 0 })); /* a shared barrier */
	assert_false(
		locks(FUTEX_OP_OF_RUST, 2, .after = { 0, 0x21, 0, 1 })); /* malloc's next chunk */
	assert_false(locks(WAIT, 2, .after = { 0, 0x1000, 0x7f12, 0 })); /* a pointer */
}

static void a_read_write_lock_has_a_writer(void **state)
{
	assert_true(locks(WAIT_OF_GLIBC, 3, .before = { 3, 0, 1 }));		      /* a writer */
	assert_true(locks(WAIT_OF_GLIBC, 3, .before = { 0, 11, 0 }, .after = { 1 })); /* a reader */
	assert_true(locks(WAIT_OF_GLIBC, 2, .before = { 0, 10, 0 }, .after = { 1 }));
	assert_false(locks(WAIT_OF_GLIBC, 3, .before = { 8, 0, 1 }));
}

static void a_constant_in_the_code_is_a_mutex(void **state)
{
	for (size_t at = 0; at < 28; at++) {
		struct memory glibc = { 0 }, rust = { 0 };

		memcpy(glibc.own_code + at, (u8[]){ 0xba, 2 }, 2);
		memcpy(rust.callers_code + at, (u8[]){ 0xb9, 2 }, 2);
		assert_true(locks_on(ABI_X86_64, WAIT, 2, glibc));
		assert_true(locks_on(ABI_X86_64, FUTEX_OP_OF_RUST, 2, rust));
		assert_false(locks_on(ABI_X86_64, FUTEX_OP_OF_RUST, 3, rust));
		assert_false(locks_on(ABI_X86_64, WAIT, 2, rust)); /* as oneTBB parks */
	}
	assert_false(locks(WAIT, 2, .own_code = { 0xba, 2, 1 }));
	assert_true(locks_on(ABI_ARM64, WAIT, 2,
			     (struct memory){ .own_code = { 0x42, 0, 0x80, 0xd2 } }));
	assert_true(locks_on(ABI_ARM64, FUTEX_OP_OF_RUST, 2,
			     (struct memory){ .callers_code = { 0x43, 0, 0x80, 0x52 } }));
	assert_false(locks_on(ABI_ARM64, WAIT, 2,
			      (struct memory){ .own_code = { 0x43, 0, 0x80, 0xd2 } }));
}

static void only_an_untimed_wait_of_rust_counts_by_repeating(void **state)
{
	assert_true(futex_repeat_shows_lock((u64[]){ 8, FUTEX_OP_OF_RUST, 2, 0 }));
	assert_false(futex_repeat_shows_lock((u64[]){ 8, FUTEX_OP_OF_RUST, 2, 0x7000 }));
	assert_false(futex_repeat_shows_lock((u64[]){ 8, WAIT_OF_GLIBC, 2, 0 }));
}

UNIT_MAIN(cmocka_unit_test(some_arguments_settle_it),
	  cmocka_unit_test(a_mutex_of_glibc_has_an_owner),
	  cmocka_unit_test(a_counter_at_2_is_no_mutex),
	  cmocka_unit_test(a_read_write_lock_has_a_writer),
	  cmocka_unit_test(a_constant_in_the_code_is_a_mutex),
	  cmocka_unit_test(only_an_untimed_wait_of_rust_counts_by_repeating))
