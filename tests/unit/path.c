// SPDX-License-Identifier: MIT
/* Finding a file inside a root, checked against the kernel's own RESOLVE_IN_ROOT. */
#include "util/path.h"

#include <fcntl.h>
#include <ftw.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "unit.h"
#include "util/file.h"

static int find_by_kernel(int root, const char *path)
{
	struct open_how how = { .flags = O_PATH, .resolve = RESOLVE_IN_ROOT };

	return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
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
	for (int by_kernel = 0; by_kernel < 2; by_kernel++) {
		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
			int fd = (by_kernel ? find_by_kernel : path_find_in_root)(root,
										  cases[i].path);

			assert_int_equal(fd < 0 ? errno : 0, cases[i].error);
			assert_true(fd < 0 || (!fstat(fd, &found) &&
					       file_is_same(&found, &wanted) && !close(fd)));
		}
	}
	close(root);
	assert_int_equal(nftw(top, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
}

UNIT_MAIN(cmocka_unit_test(no_link_leads_out_of_the_root))
