// SPDX-License-Identifier: MIT
#include "cli/table.h"

#include "cli/options.h"

#define AT(member) offsetof(struct options, member)

// clang-format off
const struct option_spec option_table[] = {
	{ "pid", 'p', OPTION_LIST, AT(pids), "PID,...", "watch these processes" },
	{ "cgroup", 0, OPTION_LIST, AT(cgroups), "PATH", "watch a cgroup v2 subtree" },
	{ "follow", 0, OPTION_FLAG, AT(follow), NULL,
	  "take in descendants (default for -p and COMMAND)" },
	{ "no-follow", 0, OPTION_FLAG, AT(no_follow), NULL, "leave descendants out" },
	{ "user", 'u', OPTION_TEXT, AT(target.user), "USER", "run COMMAND as this user" },
	{ "interval", 'i', OPTION_TIME, AT(interval_ns), "TIME",
	  "time between tables (default 5s, least 10ms)" },
	{ "duration", 'd', OPTION_TIME, AT(duration_ns), "TIME", "stop after this long" },
	{ "summary", 'q', OPTION_FLAG, AT(quiet), NULL, "print the summary only" },
	{ "threads", 't', OPTION_FLAG, AT(threads), NULL, "a row per thread, not per process" },
	{ "top", 0, OPTION_COUNT, AT(top), "N", "rows per text table (default 20, 0 for all)" },
	{ "args", 0, OPTION_FLAG, AT(args), NULL, "log command lines (they can hold secrets)" },
	{ "failed", 0, OPTION_FLAG, AT(failed), NULL,
	  "log failed forks and execs (slows all syscalls)" },
	{ "syscalls", 's', OPTION_FLAG, AT(syscalls), NULL,
	  "count and time system calls (slows all syscalls)" },
	{ "blame", 'b', OPTION_FLAG, AT(blame), NULL, "say who held the CPU while the target waited" },
	{ "tree", 0, OPTION_FLAG, AT(tree), NULL, "sum up as a spawn tree, and by command" },
	{ "func", 'f', OPTION_LIST, AT(functions), "GLOB[@OBJ]",
	  "time functions, of a file, a library or the kernel" },
	{ "chain", 0, OPTION_TEXT, AT(chain), "'A -> B'", "split a latency into stages; or @FILE" },
	{ "count", 0, OPTION_LIST, AT(counts), "PROBE", "count a probe's hits per thread" },
	{ "calls", 0, OPTION_FLAG, AT(calls), NULL, "draw a call tree, of -f's functions or of all" },
	{ "kernel-depth", 'K', OPTION_COUNT, AT(kernel_depth), "N", "go on into the kernel, N calls deep" },
	{ "min-time", 0, OPTION_LENGTH, AT(min_ns), "TIME", "leave out shorter calls" },
	{ "root", 0, OPTION_LIST, AT(roots), "GLOB[@OBJ]", "draw only what lies under these" },
	{ "hide", 0, OPTION_LIST, AT(hides), "GLOB[@OBJ]", "leave out these, and what lies under them" },
	{ "return-probes", 0, OPTION_CHOICE, AT(return_probes), "WHEN", "for returns, in place of exits:",
	  "auto, always, never" },
	{ "list", 0, OPTION_FLAG, AT(list), NULL, "list the target's functions and USDT probes" },
	{ "hist", 0, OPTION_FLAG, AT(hist), NULL, "draw latencies by powers of two" },
	{ "lhist", 0, OPTION_LIST, AT(lhists), "MIN,MAX,STEP", "or in equal steps (STAGE=MIN,... for one)" },
	{ "format", 0, OPTION_CHOICE, AT(format), "FORM", "the output's form:", "text, json, stap" },
	{ "output", 'o', OPTION_LIST, AT(outputs), "FILE",
	  "write here (.txt, .jsonl, .folded, - for stdout)" },
	{ "backend", 0, OPTION_CHOICE, AT(backend), "NAME", "how to measure:",
	  "auto, bpf, ftrace, proc" },
	{ "hrtimer", 0, OPTION_CHOICE, AT(hrtimer), "SOURCE", "where hrtimer time comes from:",
	  "auto, fentry, kprobe, function_graph, local_timer, irq_handler" },
	{ "check", 0, OPTION_ACTION, ACTION_CHECK, NULL, "say what works on this machine" },
	{ "verbose", 'v', OPTION_FLAG, AT(verbose), NULL, "print diagnostics" },
	{ "help", 'h', OPTION_ACTION, ACTION_HELP, NULL, "print this help" },
	{ "version", 'V', OPTION_ACTION, ACTION_VERSION, NULL, "print the version" },
	{ 0 },
};
// clang-format on
