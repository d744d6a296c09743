// SPDX-License-Identifier: MIT
/* Shortening the names of functions and chain steps, and naming system calls. */
#include "records/labels.h"

#include "account/syscall.h"
#include "stats/syscall_name.h"
#include "unit.h"

static void a_function_keeps_its_own_name(void **state)
{
	static const char *const cases[][2] = {
		{ "db::Impl::Put(int)", "db::Impl::Put(int)" },
		{ "db::Impl::Write(char const*) [clone .isra.0]", "db::Impl::Write" },
		{ "std::map<int, std::pair<a, b> >::at(int const&)", "std::map::at" },
		{ "log::operator<<(log::Line&, char const*)", "log::operator<<" },
		{ "<db::Till as core::fmt::Debug>::fmt", "db::Till::fmt" },
		{ "db::weigh::<fn(u8, u16) -> u32>", "db::weigh" },
		{ "(anonymous namespace)::helper(int)", "helper" },
		{ "db::Compare::operator()(int, int)", "+:Compare::operator()" },
		{ "example.org/shop.(*Till).Ring", "+rg/shop.(*Till).Ring" },
	};
	char out[22];

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		assert_string_equal(shorten_function(out, sizeof(out) - 1, cases[i][0]),
				    cases[i][1]);
}

static void a_step_keeps_its_probe_s_name(void **state)
{
	char out[33];

	assert_string_equal(shorten_step(out, 32, "tracepoint:syscalls:sys_enter_clock_nanosleep"),
			    "sys_enter_clock_nanosleep");
	assert_string_equal(shorten_step(out, 32, "kprobe:ext4_write,kprobe:xfs_file_write"),
			    "kprobe:ext4_write,...");
	assert_string_equal(shorten_step(out, 32, "uprobe:/opt/shop/bin/server:db::Put(int, int)"),
			    "db::Put");
	assert_string_equal(
		shorten_step(out, 32, "uprobe:/opt/bin/server:db::name[abi:cxx11](a, b)"),
		"db::name[abi:cxx11]");
	assert_string_equal(
		shorten_step(out, 32,
			     "uprobe:/opt/bin/server:<db::Till as db::Ring>::ring,kprobe:f"),
		"db::Till::ring,...");
}

static void the_newest_system_calls_have_names(void **state)
{
	for (int abi = 0; abi < ABIS; abi++) {
		assert_string_equal(syscall_name(subject_of(SUBJECT_SYSCALL + abi, 457, 0)).name,
				    "statmount");
		assert_string_equal(syscall_name(subject_of(SUBJECT_SYSCALL + abi, 470, 0)).name,
				    "listns");
		assert_string_equal(syscall_name(subject_of(SUBJECT_SYSCALL + abi, 900, 0)).name,
				    "syscall_900");
	}
}

UNIT_MAIN(cmocka_unit_test(the_newest_system_calls_have_names),
	  cmocka_unit_test(a_function_keeps_its_own_name),
	  cmocka_unit_test(a_step_keeps_its_probe_s_name))
