// SPDX-License-Identifier: MIT
/* The limits of made-up cgroups, of v1 and v2, in a run of ten seconds. */
#include <ftw.h>
#include <sys/stat.h>

#include "limits/cgroups.h"
#include "unit.h"
#include "util/duration.h"
#include "util/text.h"

#define MEMBERSHIPS "3:cpu,cpuacct:/pod/app\n2:memory:/pod/app\n1:blkio:/pod/app\n0::/pod/app\n"

static char mount[] = "/tmp/procstat-limits-XXXXXX";
static const struct symptoms all = { 10 * NS_PER_S, .throttled_ns = 1, .memory_ns = 1,
				     .storage_ns = 4 * NS_PER_S };

/* @files is "PATH=TEXT;...". */
static void write_files(const char *files)
{
	for (struct word file = { files }; text_next_word(&file, ";");) {
		int length = (int)strcspn(file.start, "=");
		char path[PATH_MAX];
		FILE *out = fopen(
			text_format(path, sizeof(path), "%s/%.*s", mount, length, file.start), "w");

		assert_non_null(out);
		fprintf(out, "%.*s\n", file.length - length - 1, file.start + length + 1);
		fclose(out);
	}
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

/* A line for each limit that is found, after the files have changed from @before to @after. */
static const char *limits_of(bool on_v1, struct symptoms symptoms, const char *before,
			     const char *after)
{
	static const char *const names[] = { "cpu", "memory", "blkio" };
	static char lines[1024];
	struct cgroup_limits limits = { 0 };
	char path[PATH_MAX], *end = lines;
	const struct limit *limit;
	struct vec found = { 0 };

	stpcpy(strrchr(mount, '-'), "-XXXXXX");
	assert_non_null(mkdtemp(mount));
	mkdir(text_format(path, sizeof(path), "%s/pod", mount), 0700);
	mkdir(text_format(path, sizeof(path), "%s/pod/app", mount), 0700);
	for (enum controller controller = 0; controller < CONTROLLERS; controller++)
		limits.hierarchies[controller] =
			(struct hierarchy){ names[controller], strdup(mount), strdup(""), on_v1 };
	write_files(before);
	assert_int_equal(
		cgroup_limits_add(&limits, MEMBERSHIPS, NULL) | cgroup_limits_read(&limits), 0);
	write_files(after);
	assert_int_equal(
		cgroup_limits_read(&limits) |
			cgroup_limits_list(&limits, &symptoms, &(struct ledger){ 0 }, &found),
		0);
	*end = '\0';
	vec_for_each(limit, &found)
		end += sprintf(end, "%s %s [%s] %llu %s, %llu hits;", limit->cgroup, limit->setting,
			       limit->value, limit->amount, limit->unit, limit->hits);
	vec_clear(&found, limit_free);
	cgroup_limits_clear(&limits);
	nftw(mount, remove_one, 4, FTW_DEPTH);
	return lines;
}

static void a_quota_counts_its_hits_in_the_run(void **state)
{
	const char *v2 =
		"pod/app/cpu.max=max 100000;pod/cpu.max=150000 100000;pod/cpu.stat=nr_periods 9\nnr_throttled 5";

	assert_string_equal(limits_of(false, all, v2, "pod/cpu.stat=nr_throttled 12"),
			    "/pod cpu.max [150000 100000] 1500 millicpus, 7 hits;");
	assert_string_equal(limits_of(false, all, v2, ""), "");
	assert_string_equal(limits_of(false, (struct symptoms){ all.run_ns }, v2,
				      "pod/cpu.stat=nr_throttled 12"),
			    "");
	assert_string_equal(
		limits_of(
			true, all,
			"pod/cpu.cfs_quota_us=-1;cpu.cfs_quota_us=5000;cpu.cfs_period_us=20000;cpu.stat=nr_throttled 0",
			"cpu.stat=nr_throttled 3"),
		"/ cpu.cfs_quota_us [5000] 250 millicpus, 3 hits;");
}

static void only_the_memory_limit_that_was_hit_is_named(void **state)
{
	assert_string_equal(
		limits_of(
			false, all,
			"pod/memory.high=4096;pod/memory.max=8192;pod/memory.events.local=low 0\nhigh 1\nmax 0",
			"pod/memory.events.local=low 0\nhigh 9\nmax 0"),
		"/pod memory.high [4096] 4096 bytes, 8 hits;");
	assert_string_equal(
		limits_of(
			true, all,
			"memory.limit_in_bytes=9223372036854771712;memory.failcnt=0;pod/memory.limit_in_bytes=4096;pod/memory.failcnt=0",
			"memory.failcnt=1;pod/memory.failcnt=2"),
		"/pod memory.limit_in_bytes [4096] 4096 bytes, 2 hits;");
}

static void an_io_limit_must_explain_the_sleep(void **state)
{
	const char *v2 =
		"pod/io.max=8:0 rbps=max wbps=1000 riops=max wiops=max\n8:16 rbps=max wbps=1000 riops=max wiops=max;pod/io.stat=";

	assert_string_equal(
		limits_of(false, all, v2, "pod/io.stat=8:16 rbytes=9999 wbytes=3000 rios=1 wios=6"),
		"/pod io.max [8:16 wbps=1000] 1000 bytes_written, 6 hits;");
	assert_string_equal(
		limits_of(false, all, v2, "pod/io.stat=8:16 rbytes=9999 wbytes=2999 rios=1 wios=6"),
		"");
}

static void on_v1_an_io_limit_is_not_inherited(void **state)
{
#define READS(cgroup)                                     \
	cgroup "/blkio.throttle.read_iops_device=8:0 10", \
		cgroup "/blkio.throttle.io_serviced=8:0 Read 99\n8:0 Write 1"
	assert_string_equal(limits_of(true, all, READS("pod/app")),
			    "/pod/app blkio.throttle.read_iops_device [8:0 10] 10 reads, 99 hits;");
	assert_string_equal(limits_of(true, all, READS("pod")), "");
}

static void cgroups_that_are_gone_make_room_for_new_ones(void **state)
{
	struct cgroup_limits limits = { 0 };
	char memberships[32];
	int jobs = 0;

	for (enum controller controller = 0; controller < CONTROLLERS; controller++)
		limits.hierarchies[controller] =
			(struct hierarchy){ "", strdup("/proc"), strdup("") };
	for (; !limits.is_full; jobs++) {
		text_format(memberships, sizeof(memberships), "0::/job%d\n", jobs);
		assert_int_equal(cgroup_limits_add(&limits, memberships, NULL), 0);
	}
	assert_int_equal(jobs, 256); /* with their root, the last is one too many */
	assert_int_equal(cgroup_limits_make_room(&limits), CONTROLLERS * 255);
	assert_int_equal(cgroup_limits_add(&limits, memberships, NULL), 0);
	assert_false(limits.is_full);
	cgroup_limits_clear(&limits);
}

UNIT_MAIN(cmocka_unit_test(cgroups_that_are_gone_make_room_for_new_ones),
	  cmocka_unit_test(a_quota_counts_its_hits_in_the_run),
	  cmocka_unit_test(only_the_memory_limit_that_was_hit_is_named),
	  cmocka_unit_test(an_io_limit_must_explain_the_sleep),
	  cmocka_unit_test(on_v1_an_io_limit_is_not_inherited))
