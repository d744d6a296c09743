// SPDX-License-Identifier: MIT
#include "run/probing.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "account/frames.h"
#include "target/mappings.h"

#define MOST_EXPLAINED 5

static struct traps traps_in(const struct ledger *ledger, const struct probed_file *file,
			     enum span_scope scope)
{
	struct traps traps = { 0 };

	for (u32 kind = 0; kind < TRAP_NONE; kind++) {
		const struct timing *timing = map_get(&ledger->timings_by_subject,
						      file_traps_subject(file->index, kind), 0);

		if (timing)
			traps.counts[kind] = distribution_calls(
				scope == SCOPE_TOTAL ? &timing->earlier : &timing->recent);
	}
	return traps;
}

static void note_mappings(const struct probe_plan *plan, int proc, int pid)
{
	struct vec mappings = { 0 };
	const struct mapping *mapping;
	struct probed_file *file;

	mappings_read(proc, mappings_live_thread(proc, pid), &mappings);
	vec_for_each(mapping, &mappings) {
		vec_for_each(file, &plan->files)
			file->loaded |= mapping->executable && mapping->inode == file->inode;
	}
	vec_clear(&mappings, free);
}

void probing_note_loads(struct ledger *ledger, int proc)
{
	static const struct traps none;
	struct probe_plan *plan = &ledger->plan;
	const struct process *process;
	struct probed_file *file;
	bool all_loaded = true;
	u64 newest = plan->mappings_read_to;

	vec_for_each(file, &plan->files) {
		struct traps traps = traps_in(ledger, file, SCOPE_INTERVAL);

		file->loaded |= file->kind == FILE_OWN || memcmp(&traps, &none, sizeof(none)) != 0;
		all_loaded &= file->loaded;
	}
	/* A process can join with the file loaded already. What it loads later hits a probe. */
	vec_for_each(process, &ledger->watched) {
		if (all_loaded || process->id <= plan->mappings_read_to)
			continue;
		newest = max_u64(newest, process->id);
		if (!process->ended && process->who.pid)
			note_mappings(plan, proc, (int)process->who.pid);
	}
	plan->mappings_read_to = newest;
}

struct value probing_cost(const struct ledger *ledger, enum span_scope scope)
{
	const struct probed_file *file;
	u64 ns = 0;

	vec_for_each(file, &ledger->plan.files) {
		struct traps traps = traps_in(ledger, file, scope);

		ns += plan_cost_ns(&ledger->plan, &traps);
	}
	return value_if(ledger->plan.files.count, ns);
}

void probing_explain_exit(const struct probe_plan *plan, const struct event *event)
{
	static int explained;
	int status = event->wait_status;
	int signal = status >= 0 && WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	bool crashed = signal == SIGABRT || signal == SIGSEGV || signal == SIGILL ||
		       signal == SIGBUS || signal == SIGSYS;
	const char *cause = NULL;

	if (signal == SIGTRAP && plan->files.count)
		cause = "a program that copies its code, as to huge pages, copies the probes' breakpoints too and dies of them; if this one does, turn that off (node's --use-largepages), or probe nothing in that file";
	else if (crashed && plan->has_return_probes)
		cause = "a return probe can cause that; run it without --return-probes always";
	if (event->kind == EVENT_EXIT && cause && explained++ < MOST_EXPLAINED)
		notice("%s[%u] died of SIG%s while probed: %s", event->comm,
		       event->process->who.pid, sigabbrev_np(signal), cause);
}

void probing_report_unloaded(const struct probe_plan *plan)
{
	const struct probed_file *file;

	vec_for_each(file, &plan->files) {
		if (!file->loaded)
			notice("no process of the target was seen to load %s, %s; /proc/PID/maps lists the files that a process runs",
			       file->path,
			       file->watched ? "so its probes show nothing" :
					       "though a brief load of this file would be missed");
	}
}
