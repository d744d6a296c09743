// SPDX-License-Identifier: MIT
#include "target/target.h"

#include <string.h>

#include "stats/process.h"
#include "target/script.h"
#include "unit.h"

static void a_traced_path_is_placed_by_whole_names(void **state)
{
	static const struct {
		const char *traced, *top, *path;
		enum cgroup_side side;
	} cases[] = {
		{ "/a/b", "", "/a/b", CGROUP_INSIDE },
		{ "/a/b/c", "", "/a/b", CGROUP_INSIDE },
		{ "/a/bc", "", "/a/b", CGROUP_OUTSIDE },
		{ "/a", "", "/a/b", CGROUP_OUTSIDE },
		{ "/x/a/b", "", "/a/b", CGROUP_OUTSIDE },
		{ "/", "", "", CGROUP_INSIDE },
		{ "/x/a/b", "/x", "/a/b", CGROUP_INSIDE },
		{ "/y/a/b", "/x", "/a/b", CGROUP_OUTSIDE },
		{ "/y/a/b/c", NULL, "/a/b", CGROUP_UNKNOWN },
		{ "/y/a/bc", NULL, "/a/b", CGROUP_OUTSIDE },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		assert_int_equal(cgroup_side_of(cases[i].traced, cases[i].top, cases[i].path),
				 cases[i].side);
}

static void a_truncated_path_settles_only_what_it_shows(void **state)
{
	char truncated[TRACED_PATH_SIZE] = "/a/", whole[TRACED_PATH_SIZE + 8];

	memset(truncated + 3, 'b', sizeof(truncated) - 4);
	snprintf(whole, sizeof(whole), "%s/c", truncated);
	assert_int_equal(cgroup_side_of(truncated, "", "/a"), CGROUP_INSIDE);
	assert_int_equal(cgroup_side_of(truncated, "", "/b"), CGROUP_OUTSIDE);
	assert_int_equal(cgroup_side_of(truncated, "", truncated), CGROUP_UNKNOWN);
	assert_int_equal(cgroup_side_of(truncated, "", whole), CGROUP_UNKNOWN);
}

static bool picks(const char *typed, const char *name, bool in_kernel)
{
	char *words[] = { (char *)typed };
	struct target_spec spec = { .kind = TARGET_NAME, .words = words, .word_count = 1 };
	struct proc_entry entry = {
		.in_kernel = in_kernel,
		.comm = in_kernel ? proc_kernel_comm(name) : comm_of(name),
	};
	struct target target;
	struct error error;
	bool picked;

	snprintf(entry.name, sizeof(entry.name), "%s", name);
	assert_int_equal(target_open(&target, &spec, &error), 0);
	picked = target_names(&target, &entry);
	target_close(&target);
	return picked;
}

static void a_kernel_thread_goes_by_its_comm_and_by_its_name_in_ps(void **state)
{
	assert_true(picks("kworker/0:2", "kworker/0:2-events", true));
	assert_true(picks("kworker/u8:1", "kworker/u8:1+events_unbound", true));
	assert_true(picks("kworker/0:2-events", "kworker/0:2-mm_percpu_wq", true));
	assert_true(picks("kworker/u128:10-writeback", "kworker/u128:10-writeback", true));
	assert_true(picks("kworker/u128:10-writeback", "kworker/u128:10+flush-8:0", true));
	assert_true(picks("kworker/R-mm_pe", "kworker/R-mm_percpu_wq", true));
	assert_true(picks("rcu_tasks_trace", "rcu_tasks_trace_kthread", true));
	assert_true(picks("rcu_tasks_trace_kthread", "rcu_tasks_trace_kthread", true));
	assert_false(picks("kworker/0:2", "kworker/0:2H-kblockd", true));
	assert_false(picks("kworker/R", "kworker/R-mm_percpu_wq", true));
	assert_false(picks("irq/24-virtio0-input", "irq/24-virtio0-output", true));
	assert_false(picks("kworker/0:2", "kworker/0:2-x", false));
}

static void an_escaped_name_means_its_bytes_and_itself(void **state)
{
	assert_true(picks("new\\x0aline", "new\nline", false));
	assert_true(picks("\\xff\\x1b[2J", "\xff\x1b[2J", false));
	assert_true(picks("\\xff\\xfe\\xfd\\xfc\\xfb", "\xff\xfe\xfd\xfc\xfb", false));
	assert_true(picks("\\x2dsh", "-sh", false));
	assert_true(picks("a\\xff", "a\\xff", false));
	assert_true(picks("a\\x41\\xff", "a\\x41\xff", false));
	assert_false(picks("a\\x2db", "a-b", false));
	assert_false(picks("a\\x00b", "a", false));
	assert_false(picks("a\\x", "a", false));
}

/* @line has a space between arguments, and begins with the process's name. */
static bool runs_script(const char *line, const char *name)
{
	size_t size = strlen(line) + 1;
	const struct interpreter *interpreter;
	char args[128] = "";
	const char *script;

	for (size_t i = 0; i < size; i++)
		if (line[i] != ' ')
			args[i] = line[i];
	interpreter = interpreter_named(args);
	script = interpreter ? script_in(interpreter, args, size) : NULL;
	return script && script_is_called(script, name);
}

static void a_script_is_found_among_its_interpreter_s_options(void **state)
{
	static const char *const running[] = {
		"python3 app.py",
		"python3.11 -u -X dev /srv/app.py --port 80",
		"python3 -m app",
		"node --require tracing.js app.js",
		"MainThread app.mjs",
		"deno run --allow-net app.ts",
		"java -Xmx1g -cp a.jar:b.jar --add-opens x/y=z -jar lib/app.jar",
		"bash -eo pipefail ./app",
		"perl -MFile -I lib app.pl",
	};
	static const char *const others[] = {
		"vim app.py",
		"python3",
		"python3 lint.py app.py",
		"python3 - app",
		"python3 apple.py",
		"python3 app.old.py",
		"python3 app/x.py",
		"sh -ec app",
		"node -r app.js main.js",
		"perl -ne 1 app.pl",
		"java -cp app.jar X",
		"ssh app",
	};

	for (size_t i = 0; i < sizeof(running) / sizeof(*running); i++)
		assert_true(runs_script(running[i], "app"));
	for (size_t i = 0; i < sizeof(others) / sizeof(*others); i++)
		assert_false(runs_script(others[i], "app"));
	assert_true(runs_script("python3 /srv/app.py", "app.py"));
	assert_false(runs_script("python3 /srv/app.py", "app.js"));
}

static void wall_time_is_the_sum_of_the_periods_as_a_member(void **state)
{
	struct process_table table = { 0 };
	struct process *process = process_find_or_add(&table, (struct identity){ 1, 1, 1 });

	assert_int_equal(process_join(&table, process, 10), 0);
	process_leave(process, 13);
	assert_int_equal(process_wall_ns(process, 50), 3);
	assert_int_equal(process_join(&table, process, 100), 0);
	process_leave(process, 120);
	assert_int_equal(process_join(&table, process, 1000), 0);
	assert_int_equal(process_wall_ns(process, 900), 23);
	assert_int_equal(process_wall_ns(process, 1400), 423);
	assert_int_equal(process->joined, 10);
	process_table_clear(&table);
}

UNIT_MAIN(cmocka_unit_test(a_traced_path_is_placed_by_whole_names),
	  cmocka_unit_test(a_truncated_path_settles_only_what_it_shows),
	  cmocka_unit_test(a_kernel_thread_goes_by_its_comm_and_by_its_name_in_ps),
	  cmocka_unit_test(an_escaped_name_means_its_bytes_and_itself),
	  cmocka_unit_test(a_script_is_found_among_its_interpreter_s_options),
	  cmocka_unit_test(wall_time_is_the_sum_of_the_periods_as_a_member))
