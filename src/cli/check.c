// SPDX-License-Identifier: MIT
/* --check asks the kernel by trying: each line is a source that was really opened, or refused. */
#include <string.h>

#include "cli/backends.h"
#include "symbols/planner.h"
#include "symbols/tracepoints.h"
#include "target/target.h"
#include "util/machine.h"

#define MAX_BACKENDS 4

struct trial {
	bool works;
	unsigned int measured;
	const char *hrtimer;
	char caveats[CAVEATS_SIZE];
	struct error error;
};

static const struct {
	const char *name;
	const char *backend;
} hrtimer_sources[] = {
	{ "fentry", "bpf" },
	{ "kprobe", "bpf" },
	{ "local_timer", "bpf" },
	{ "irq_handler", "bpf" },
	{ "function_graph", "ftrace" },
	{ "local_timer", "ftrace" },
	{ "irq_handler", "ftrace" },
};

static struct call_tree no_calls;

/* A view that has hooks of its own is tried with them. */
static const struct {
	const char *name;
	unsigned int needs;
	bool hooks;
	struct source_config config;
	bool probes;
} views[] = {
	{ "process", 0 },
	{ "cpu", MEASURED_TRACED },
	{ "spawn", MEASURED_SPAWNS },
	{ "syscall", MEASURED_SYSCALLS, true, { .syscalls = true } },
	{ "blame", MEASURED_BLAME, true, { .blame = true } },
	{ "tree", MEASURED_SPAWNS },
	{ "func", MEASURED_PROBES, true, .probes = true },
	{ "chain", MEASURED_PROBES, true, .probes = true },
	{ "count", MEASURED_PROBES, true, .probes = true },
	{ "call", MEASURED_CALLS, true, { .calls = &no_calls }, true },
};

static struct trial attempt(const struct source_ops *ops, const struct target *target,
			    struct source_config config, bool probes)
{
	struct ledger ledger = { 0 };
	struct scope scope = { target->proc };
	struct planner planner = { &scope, &ledger.plan };
	u32 unused;
	struct trial trial = { 0 };
	struct source *source;

	config.target = target;
	config.ledger = &ledger;
	/* A pair of probes on a function of procstat's own. */
	if (probes && planner_cost_of(&planner, TRAP_EMULATED, false, &unused))
		error_no_memory(&trial.error);
	else
		trial.works = !ops->open(&config, &source, &trial.error);
	if (!trial.works) {
		ledger_clear(&ledger);
		return trial;
	}
	trial.measured = ledger.measured;
	trial.hrtimer = source->hrtimer;
	memcpy(trial.caveats, source->caveats, sizeof(trial.caveats));
	ops->close(source);
	ledger_clear(&ledger);
	return trial;
}

static void print_line(FILE *file, const char *kind, const char *name, const char *backend,
		       const struct trial *trial)
{
	char subject[64];

	snprintf(subject, sizeof(subject), "%s%s%s", name, backend ? " on " : "",
		 backend ? backend : "");
	fprintf(file, "%-8s %-25s ", kind, subject);
	if (trial->works)
		fprintf(file, "yes%s%s\n", *trial->caveats ? ": " : "", trial->caveats);
	else
		fprintf(file, "no: %s; %s\n", trial->error.cause, trial->error.remedy);
	fflush(file);
}

static void check_hrtimers(FILE *file, const struct source_ops *ops, const struct target *target,
			   const struct trial *plain)
{
	for (size_t i = 0; i < ARRAY_SIZE(hrtimer_sources); i++) {
		const char *name = hrtimer_sources[i].name;
		struct trial trial = *plain;

		if (strcmp(hrtimer_sources[i].backend, ops->name) != 0)
			continue;
		if (plain->works && !(plain->hrtimer && !strcmp(plain->hrtimer, name)))
			trial = attempt(ops, target, (struct source_config){ .hrtimer = name },
					false);
		*trial.caveats = '\0';
		print_line(file, "hrtimer", name, ops->name, &trial);
	}
}

/* A view works if some back end gives all that it needs. If none does, the best one says why. */
static void check_views(FILE *file, const struct target *target, const struct trial *trials)
{
	for (size_t view = 0; view < ARRAY_SIZE(views); view++) {
		struct trial verdict = { 0 };

		for (size_t i = 0; backends[i] && !verdict.works; i++) {
			struct trial trial =
				trials[i].works && views[view].hooks ?
					attempt(backends[i], target, views[view].config,
						views[view].probes) :
					trials[i];

			verdict.works = trial.works && !(views[view].needs & ~trial.measured);
			if (!i)
				verdict.error = trial.error;
			snprintf(verdict.caveats, sizeof(verdict.caveats), "on %s",
				 backends[i]->name);
		}
		print_line(file, "view", views[view].name, NULL, &verdict);
	}
}

/* Beyond the views' own: kernel functions need fentry or kprobes, and tracepoints need tracefs. */
static void check_kernel_probes(FILE *file, const struct trial *trials)
{
	struct trial functions = { .error = trials[0].error }, tracepoints = functions;
	u64 id;

	if (trials[0].works || trials[1].works) {
		functions.works =
			!machine_kprobes("use user functions and tracepoints", &functions.error) ||
			(trials[0].hrtimer && !strcmp(trials[0].hrtimer, "fentry"));
		tracepoints.works =
			!tracepoint_find("sched", "sched_switch", &id, &tracepoints.error);
	}
	print_line(file, "probe", "kernel", NULL, &functions);
	print_line(file, "probe", "tracepoint", NULL, &tracepoints);
}

int backends_check(FILE *file, struct error *error)
{
	char name[] = "procstat-check", *words[] = { name };
	struct target_spec spec = { TARGET_NAME, words, 1 };
	struct trial trials[MAX_BACKENDS] = { 0 };
	struct target target;
	int result = target_open(&target, &spec, error);
	bool any = false;

	for (size_t i = 0; !result && backends[i]; i++) {
		trials[i] = attempt(backends[i], &target, (struct source_config){ 0 }, false);
		any |= trials[i].works;
		print_line(file, "backend", backends[i]->name, NULL, &trials[i]);
	}
	for (size_t i = 0; !result && backends[i]; i++)
		check_hrtimers(file, backends[i], &target, &trials[i]);
	if (!result) {
		check_views(file, &target, trials);
		check_kernel_probes(file, trials);
	}
	target_close(&target);
	if (!result && !any)
		return error_set(error, -ENOTSUP, "see the lines above", "no back end works here");
	return result;
}
