// SPDX-License-Identifier: MIT
/* Which kernels are called too old for the BPF programs, on made-up releases. */
#include "bpf/host/refusal.h"

#include "unit.h"

#define needed(on, version, has_loop)                                                          \
	refusal_release_needed(&(struct utsname){ .machine = { on }, .release = { version } }, \
			       has_loop)

static void arm64_needs_one_release_more(void **state)
{
	assert_string_equal(needed("x86_64", "5.15.0-91-generic", false), "5.17");
	assert_null(needed("x86_64", "5.17.5", true));
	assert_string_equal(needed("aarch64", "5.15.0-91-generic", false), "5.18");
	assert_string_equal(needed("aarch64", "5.17.5", true), "5.18");
	assert_null(needed("aarch64", "5.18.0", true));
	assert_null(needed("aarch64", "5.14.0-427.el9.aarch64", true));
}

UNIT_MAIN(cmocka_unit_test(arm64_needs_one_release_more))
