// SPDX-License-Identifier: MIT
#include "cli/table.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "cli/options.h"
#include "cli/views.h"

#define AT(member) offsetof(struct options, member)

static char record_names[512]; /* the choices of --table */

// clang-format off
static const struct option_spec before_views[] = {
	{ "pid", 'p', OPTION_LIST, AT(pids), "PID,...", "watch these processes", .local = true },
	{ "cgroup", 0, OPTION_LIST, AT(cgroups), "PATH", "watch a cgroup v2 subtree", .local = true },
	{ "all", 'a', OPTION_FLAG, AT(all), NULL, "watch the whole machine, as with no target", .local = true },
	{ "no-groups", 0, OPTION_FLAG, AT(no_groups), NULL, "show a cgroup or the machine by process" },
	{ "follow", 0, OPTION_FLAG, AT(follow), NULL,
	  "take in descendants (default for -p and COMMAND)" },
	{ "no-follow", 0, OPTION_FLAG, AT(no_follow), NULL, "leave descendants out" },
	{ "user", 'u', OPTION_TEXT, AT(target.user), "USER", "run COMMAND as this user" },
	{ "interval", 'i', OPTION_TIME, AT(interval_ns), "TIME",
	  "time between tables (default 5s, least 10ms)" },
	{ "duration", 'd', OPTION_TIME, AT(duration_ns), "TIME", "stop after this long" },
	{ "summary", 'q', OPTION_FLAG, AT(quiet), NULL, "print the summary only",
	  .draws = true },
	{ "threads", 't', OPTION_FLAG, AT(config.threads), NULL, "a row per thread, not per process" },
	{ "top", 0, OPTION_COUNT, AT(top), "N", "rows per text table (default 20, 0 for all)",
	  .draws = true },
	{ "spawns", 0, OPTION_FLAG, AT(config.logs_spawns), NULL, "log forks and execs in a run that has groups" },
	{ "args", 0, OPTION_FLAG, AT(config.args), NULL, "show command lines (they can hold secrets)" },
	{ "failed", 0, OPTION_FLAG, AT(config.failed), NULL,
	  "log failed forks and execs (slows all syscalls)" },
	{ "no-requests", 0, OPTION_FLAG, AT(config.no_requests), NULL,
	  "do not time requests and calls on sockets" },
	{ "downstream", 0, OPTION_FLAG, AT(config.downstream), NULL,
	  "also watch the local peers that requests wait for", .local = true },
};

static const struct option_spec after_views[] = {
	{ "return-probes", 0, OPTION_TEXT, AT(return_probes), "WHEN", "cheaper than exits, but can kill:",
	  "auto, always, never" },
	{ "probe-all", 0, OPTION_FLAG, AT(config.plan.probe_all), NULL,
	  "probe every process that runs the file" },
	{ "list", 0, OPTION_FLAG, AT(list), NULL, "list the target's functions and USDT probes" },
	{ "hist", 0, OPTION_FLAG, AT(hist), NULL, "draw latencies by powers of two",
	  .draws = true },
	{ "lhist", 0, OPTION_LIST, AT(lhists), "MIN,MAX,STEP", "or in equal steps (STAGE=MIN,... for one)" },
	{ "live", 0, OPTION_FLAG, AT(live), NULL, "a full screen to browse, also with --replay",
	  .draws = true, .local = true },
	{ "format", 0, OPTION_TEXT, AT(format), "FORMAT", "the output's format:",
	  "text, json, csv, stap", .draws = true, .local = true },
	{ "output", 'o', OPTION_LIST, AT(outputs), "FILE",
	  "write to .txt .jsonl .csv .prom .html .folded .pb.gz, -", .draws = true, .local = true },
	{ "table", 0, OPTION_LIST, AT(tables), "TYPE", "the records that CSV holds (default cpu):",
	  record_names, .draws = true, .local = true },
	{ "replay", 0, OPTION_TEXT, AT(replay), "FILE", "draw a saved .jsonl run again",
	  .draws = true, .once = true },
	{ "from", 0, OPTION_TEXT, AT(from), "TIME", "only from here on: 90s into it, or 14:02",
	  .draws = true },
	{ "to", 0, OPTION_TEXT, AT(to), "TIME", "and only up to here", .draws = true },
	{ "compare", 0, OPTION_TEXT, AT(compare), "OLD NEW", "say what changed, between runs or folders of them",
	  .draws = true, .once = true },
	{ "fail-over", 0, OPTION_TEXT, AT(fail_over), "PERCENT", "exit 3 if a figure got this much worse",
	  .draws = true },
	{ "backend", 0, OPTION_TEXT, AT(backend), "NAME", "how to measure:",
	  "auto, bpf, ftrace, proc" },
	{ "hrtimer", 0, OPTION_TEXT, AT(hrtimer), "SOURCE", "where hrtimer time comes from:",
	  "auto, fentry, kprobe, function_graph, local_timer, irq_handler" },
	{ "check", 0, OPTION_ACTION, ACTION_CHECK, NULL, "say what works on this machine" },
	{ "verbose", 'v', OPTION_FLAG, AT(verbose), NULL, "print diagnostics",
	  .draws = true },
	{ "help", 'h', OPTION_ACTION, ACTION_HELP, NULL, "print this help" },
	{ "version", 'V', OPTION_ACTION, ACTION_VERSION, NULL, "print the version" },
};
// clang-format on

static void list_record_names(void)
{
	FILE *names = fmemopen(record_names, sizeof(record_names), "w");

	if (!names)
		return;
	fputs(DEFAULT_TABLE, names);
	for (const struct view *const *view = all_views; *view; view++)
		for (const struct record_type *const *type = (*view)->types; *type; type++)
			if (strcmp(type_names[(*type)->id], DEFAULT_TABLE) != 0)
				fprintf(names, ", %s", type_names[(*type)->id]);
	fputs(", start, interval, end, change, run", names);
	fclose(names);
}

const struct option_spec *option_table(void)
{
	static struct option_spec table[MAX_OPTIONS];
	enum view_id ids[VIEWS];
	size_t count = ARRAY_SIZE(before_views);

	if (table[0].name)
		return table;
	list_record_names();
	views_for_help(ids);
	memcpy(table, before_views, sizeof(before_views));
	for (int i = 0; i < VIEWS; i++) {
		const struct option_spec *first = all_views[ids[i]]->options;

		for (const struct option_spec *own = first; own && own->name; own++) {
			assert(count + ARRAY_SIZE(after_views) + 1 < MAX_OPTIONS);
			table[count] = *own;
			table[count].place += AT(config.settings);
			table[count++].views = own == first ? view_bit(ids[i]) : 0;
		}
	}
	memcpy(table + count, after_views, sizeof(after_views));
	return table;
}
