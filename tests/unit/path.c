// SPDX-License-Identifier: MIT
/* Finding a file inside a root while openat2() is refused, as it is in the systemd unit. */
#include "util/path.h"

#include <fcntl.h>
#include <ftw.h>
#include <seccomp.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "unit.h"
#include "util/file.h"

static void refuse_openat2(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	assert_int_equal(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SYS_openat2, 0), 0);
	assert_int_equal(seccomp_load(filter), 0);
	seccomp_release(filter);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

static void no_link_leads_out_of_the_root(void **state)
{
	static const char *const links[][2] = {
		{ "usr/lib", "lib" },
		{ "/usr/lib/a.so", "usr/absolute" },
		{ "../lib/a.so", "usr/lib/relative" },
		{ "../../../..", "usr/up" },
		{ "/bin/sh", "outside" },
		{ "loop", "loop" },
	};
	static const struct {
		const char *path;
		int error;
	} cases[] = {
		{ "/usr/lib/a.so" },
		{ "usr//./lib/a.so" },
		{ "/lib/a.so" },
		{ "/usr/absolute" },
		{ "/lib/relative" },
		{ "/lib/../lib/a.so" },
		{ "/../../usr/lib/a.so" },
		{ "/usr/up/lib/a.so" },
		{ "/outside", ENOENT },
		{ "/usr/up/bin/sh", ENOENT },
		{ "/lib/a.so/x", ENOTDIR },
		{ "/loop", ELOOP },
		{ "", ENOENT },
	};
	char top[] = "/tmp/procstat-root-XXXXXX";
	int root = open(mkdtemp(top) ? top : "", O_PATH);
	struct stat wanted, found;

	assert_false(mkdirat(root, "usr", 0700) || mkdirat(root, "usr/lib", 0700) ||
		     mknodat(root, "usr/lib/a.so", S_IFREG | 0600, 0) ||
		     fstatat(root, "usr/lib/a.so", &wanted, 0));
	for (size_t i = 0; i < ARRAY_SIZE(links); i++)
		assert_int_equal(symlinkat(links[i][0], root, links[i][1]), 0);
	/* The first round shows that the kernel gives these answers too. */
	for (int round = 0; round < 2; round++, refuse_openat2()) {
		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
			int fd = path_find_in_root(root, cases[i].path);

			assert_int_equal(fd < 0 ? errno : 0, cases[i].error);
			assert_true(fd < 0 || (!fstat(fd, &found) &&
					       file_is_same(&found, &wanted) && !close(fd)));
		}
	}
	close(root);
	assert_int_equal(nftw(top, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
}

UNIT_MAIN(cmocka_unit_test(no_link_leads_out_of_the_root))
