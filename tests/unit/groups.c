// SPDX-License-Identifier: MIT
/* How groups get their names, and how they stay few in a long run. */
#include <stdio.h>
#include <unistd.h>

#include "groups/paths.h"
#include "groups/containers.h"
#include "stats/compact.h"
#include "stats/group_sums.h"
#include "unit.h"
#include "util/text.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "1b2c3d4e-0000-4000-8000-00000000abcd"

static void a_path_names_a_unit_a_container_or_a_pod(void **state)
{
	static const struct {
		const char *own, *below;
		enum group_kind kind;
		const char *name, *id;
	} cases[] = {
		{ "", "/", GROUP_COMMAND, "" },
		{ "", "/system.slice/podcasts", GROUP_COMMAND, "" },
		{ "/init.scope", "", GROUP_UNIT, "init.scope" },
		{ "/system.slice/udev.service", "/udev", GROUP_UNIT, "udev.service" },
		{ "/system.slice/system-getty.slice/getty@tty1.service", "", GROUP_UNIT,
		  "getty@tty1.service" },
		{ "/user.slice/user@1000.service", "/init.scope", GROUP_UNIT, "user@1000.service" },
		{ "/user.slice/user@1000.service/app.slice/dbus.service", "", GROUP_UNIT,
		  "user@1000/dbus.service" },
		{ "/system.slice/docker-" ID ".scope", "/init.scope", GROUP_CONTAINER,
		  "0123456789ab", ID },
		{ "/docker/" ID, "", GROUP_CONTAINER, "0123456789ab", ID },
		{ "/machine.slice/libpod-" ID ".scope", "/container", GROUP_CONTAINER,
		  "0123456789ab", ID },
		{ "/machine.slice/machine-my\\x2dbox.scope", "/payload/system.slice/a.service",
		  GROUP_CONTAINER, "my-box" },
		{ "/machine.slice/systemd-nspawn@web.service", "/payload", GROUP_CONTAINER, "web" },
		{ "/lxc.payload.db", "", GROUP_CONTAINER, "db" },
		{ "/kubepods/burstable/pod" UID, "/" ID, GROUP_POD, "pod-1b2c3d4e", UID },
		{ "/kubepods.slice/kubepods-pod1b2c3d4e_0000_4000_8000_00000000abcd.slice",
		  "/cri-containerd-" ID ".scope", GROUP_POD, "pod-1b2c3d4e", UID },
	};
	char path[512];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct path_meaning meaning = path_meaning(
			text_format(path, sizeof(path), "%s%s", cases[i].own, cases[i].below));

		assert_string_equal(meaning.name, cases[i].name);
		assert_string_equal(meaning.id, cases[i].id ? cases[i].id : "");
		assert_int_equal(meaning.kind, cases[i].kind);
		assert_int_equal(meaning.length, strlen(cases[i].own));
	}
}

static void a_runtimes_files_give_the_name(void **state)
{
	char root[] = "/tmp/procstat-test-XXXXXX", command[1024], name[GROUP_NAME_SIZE] = "";

	assert_non_null(mkdtemp(root));
	assert_false(container_name(root, GROUP_CONTAINER, ID, name));
	text_format(
		command, sizeof(command),
		"cd %s && d=var/lib/docker/containers p=var/lib/containers/storage/overlay-containers &&"
		"mkdir -p $d/a $d/bad $p var/log/pods/shop_web-7d9f_" UID " var/log/pods/odd &&"
		"echo '{\"Name\": \"/db\"}' >$d/a/config.v2.json && echo '{' >$d/bad/config.v2.json &&"
		"echo '[{\"id\": \"bad\"}, {\"id\": \"b\", \"names\": [\"mail\"]}]' >$p/containers.json",
		root);
	assert_int_equal(system(command), 0); // NOLINT(cert-env33-c)
	assert_true(container_name(root, GROUP_CONTAINER, "a", name));
	assert_string_equal(name, "db");
	assert_true(container_name(root, GROUP_CONTAINER, "b", name));
	assert_string_equal(name, "mail");
	assert_false(container_name(root, GROUP_CONTAINER, "bad", name));
	assert_true(container_name(root, GROUP_POD, UID, name));
	assert_string_equal(name, "shop/web-7d9f");
	// NOLINTNEXTLINE(cert-env33-c)
	assert_int_equal(system(text_format(command, sizeof(command), "rm -r %s", root)), 0);
}

static void two_kinds_of_group_never_share_a_name(void **state)
{
	struct group_table table = { 0 };
	const struct group *container = group_named(&table, GROUP_CONTAINER, "redis");

	assert_string_equal(group_named(&table, GROUP_COMMAND, "redis")->name, "redis (command)");
	assert_ptr_equal(group_named(&table, GROUP_CONTAINER, "redis"), container);
	assert_string_equal(group_named(&table, GROUP_COMMAND, KERNEL_NAME)->name,
			    "(kernel) (command)");
	assert_string_equal(group_named(&table, GROUP_KERNEL, KERNEL_NAME)->name, KERNEL_NAME);
	groups_clear(&table);
}

/* A process that runs for 3 ns, and waits 5 ns behind the group "stays". */
static struct process *run_in(struct ledger *ledger, u32 pid, const char *name)
{
	struct process *process =
		process_find_or_add(&ledger->processes, (struct identity){ 1, pid });
	struct group *stays = group_named(&ledger->groups, GROUP_UNIT, "stays");

	process->group = group_named(&ledger->groups, GROUP_UNIT, name);
	assert_int_equal(process_join(&ledger->processes, process, 0), 0);
	assert_int_equal(
		ledger_add_cpu(ledger, process, NULL, 0, &(struct cpu_counters){ .ns = { 3 } }), 0);
	assert_int_equal(aggregate_add(&ledger->aggregates[VIEW_BLAME],
				       (struct aggregate_key){ process, NULL, &stays->owner },
				       &(u64){ 5 }, 1),
			 0);
	return process;
}

static void units_that_come_and_go_stay_few_and_lose_no_time(void **state)
{
	struct ledger ledger = { .has_groups = true };
	const struct aggregate_entry *entry;
	u64 oncpu_ns = 0, wait_ns = 0;
	const u32 count = 3 * MAX_GROUPS;
	const struct group *group;
	char name[32];

	run_in(&ledger, count, "stays");
	for (u32 pid = 1; pid < count; pid++) {
		process_end(run_in(&ledger, pid, text_format(name, sizeof(name), "job-%u", pid)));
		if (pid % 1500 && pid + 1 < count)
			continue;
		assert_int_equal(groups_replace_processes(&ledger.aggregates[VIEW_BLAME]), 0);
		/* Some compactions are in the middle of an interval. */
		if (pid % 4500 == 0 || pid + 1 == count)
			assert_int_equal(groups_take_interval(&ledger) | ledger_rotate(&ledger), 0);
		assert_int_equal(ledger_compact(&ledger), 0);
		assert_true(ledger.groups.all.count <= 3 * KEPT_GROUPS);
	}
	vec_for_each(group, &ledger.groups.all)
		oncpu_ns += group->total.sums[GROUP_ONCPU_NS];
	vec_for_each(entry, &ledger.aggregates[VIEW_BLAME].entries) {
		assert_true(process_stands_for_group(entry->key.process));
		wait_ns += *entry_sums(entry, true);
	}
	assert_int_equal(oncpu_ns, 3ULL * count);
	assert_int_equal(wait_ns, 5ULL * count);
	assert_int_equal(group_find(&ledger.groups, "stays")->total.sums[GROUP_ONCPU_NS], 3);
	assert_null(group_find(&ledger.groups, OTHER_NAME));
	ledger_clear(&ledger);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_names_a_unit_a_container_or_a_pod),
		cmocka_unit_test(a_runtimes_files_give_the_name),
		cmocka_unit_test(two_kinds_of_group_never_share_a_name),
		cmocka_unit_test(units_that_come_and_go_stay_few_and_lose_no_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
