// SPDX-License-Identifier: MIT
#include "cli/check.h"

#include <string.h>

#include "cli/backends.h"
#include "cli/views.h"
#include "names/tracepoints.h"
#include "planner/planner.h"
#include "target/target.h"
#include "util/machine.h"
#include "util/text.h"

#define MAX_BACKENDS 4

struct trial {
	bool works;
	bool traced;
	bool has_requests;
	const char *hrtimer;
	char caveats[CAVEATS_SIZE];
	struct error error;
};

/* In the order of backends[]. Each list ends with NULL. */
static const char *const hrtimer_sources[MAX_BACKENDS][5] = {
	{ "fentry", "kprobe", "local_timer", "irq_handler" },
	{ "function_graph", "local_timer", "irq_handler" },
};

static struct trial try_source(const struct source_ops *ops, struct config config)
{
	struct ledger ledger = { 0 };
	struct results results = { .ledger = &ledger };
	struct scope scope = { config.target->proc };
	struct planner planner = { &scope, &config.plan };
	struct trial trial = { 0 };
	struct source *source = NULL;

	/* Every run has these views, whose hooks and maps are part of what must load. */
	views_turn_on(&config, VIEW_REQUEST);
	views_turn_on(&config, VIEW_RUNTIME);
	/* Probes are tried on a function of procstat's own. */
	if (config.needs & NEEDS_PLAN &&
	    planner_cost_of(&planner, TRAP_EMULATED, false, &(u32){ 0 }))
		error_no_memory(&trial.error);
	else
		trial.works = !ops->open(&config, &results, &source, &trial.error);
	if (source) {
		trial.traced = ledger.traced;
		trial.has_requests = ledger.has_requests;
		trial.hrtimer = source->hrtimer;
		memcpy(trial.caveats, source->caveats, sizeof(trial.caveats));
		ops->close(source);
	}
	ledger_clear(&ledger);
	plan_release(&config.plan);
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

static void check_hrtimers(FILE *file, size_t backend, const struct target *target,
			   const struct trial *plain)
{
	for (const char *const *name = hrtimer_sources[backend]; *name; name++) {
		struct config config = { .target = target, .hrtimer = *name };
		struct trial trial = *plain;

		if (plain->works && !text_same(plain->hrtimer, *name))
			trial = try_source(backends[backend], config);
		*trial.caveats = '\0';
		print_line(file, "hrtimer", *name, backends[backend]->name, &trial);
	}
}

/* Only BPF hooks sockets. If it works and does not, its caveats say why. */
static void check_requests(FILE *file, enum view_id id, const struct trial *bpf)
{
	struct trial verdict = { bpf->has_requests, .caveats = "on bpf", .error = bpf->error };

	if (bpf->works && !bpf->has_requests)
		error_set(&verdict.error, -ENOTSUP, "use Linux 6.3 or later, without lockdown",
			  "%s", bpf->caveats);
	print_line(file, "view", all_views[id]->name, NULL, &verdict);
}

/* A view works if some back end gives all that it needs. If none does, the best one says why. */
static void check_view(FILE *file, const struct target *target, enum view_id id,
		       const struct trial *trials)
{
	struct config config = { .target = target };
	struct trial verdict = { 0 };

	if (id == VIEW_REQUEST || id == VIEW_PEER) {
		check_requests(file, id, &trials[0]);
		return;
	}
	views_turn_on(&config, id);
	/* These two views are always on, but only the first back end, BPF, gives them anything. */
	for (size_t i = 0;
	     backends[i] && !verdict.works && !(i && (id == VIEW_STALL || id == VIEW_RUNTIME));
	     i++) {
		/* A view that needs more than a plain run does is tried with its own hooks. */
		struct trial trial = trials[i].works && config.needs & ~NEEDS_TRACER ?
					     try_source(backends[i], config) :
					     trials[i];

		verdict.works = trial.works && (!(config.needs & NEEDS_TRACER) || trial.traced);
		if (!i)
			verdict.error = trial.error;
		snprintf(verdict.caveats, sizeof(verdict.caveats), "on %s", backends[i]->name);
	}
	print_line(file, "view", all_views[id]->name, NULL, &verdict);
}

/* Beyond a tracer, kernel functions need fentry or kprobes, and tracepoints need tracefs. */
static void check_kernel_probes(FILE *file, const struct trial *trials)
{
	struct trial functions = { .error = trials[0].error }, tracepoints = functions;
	u64 id;

	if (trials[0].works || trials[1].works) {
		functions.works =
			!machine_kprobes("use user functions and tracepoints", &functions.error) ||
			text_same(trials[0].hrtimer, "fentry");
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
	enum view_id ids[VIEWS];
	struct target target;
	int result = target_open(&target, &spec, error);
	bool any = false;

	for (size_t i = 0; !result && backends[i]; i++) {
		trials[i] = try_source(backends[i], (struct config){ .target = &target });
		any |= trials[i].works;
		print_line(file, "backend", backends[i]->name, NULL, &trials[i]);
	}
	for (size_t i = 0; !result && backends[i]; i++)
		check_hrtimers(file, i, &target, &trials[i]);
	views_for_help(ids);
	for (int i = 0; !result && i < VIEWS; i++)
		check_view(file, &target, ids[i], trials);
	if (!result)
		check_kernel_probes(file, trials);
	target_close(&target);
	if (!result && !any)
		return error_set(error, -ENOTSUP, "see the lines above", "no back end works here");
	return result;
}
