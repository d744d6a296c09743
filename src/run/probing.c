// SPDX-License-Identifier: MIT
#include "run/probing.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "account/frames.h"
#include "stats/tally.h"
#include "target/mappings.h"
#include "target/target.h"

#define MOST_EXPLAINED 5

/*
 * Whether @mapping has the path of @file and is another file, as after an upgrade. overlayfs can
 * add high bits to the inode number that stat(2) gives.
 */
static bool replaces(const struct mapping *mapping, const struct probed_file *file)
{
	return file->kind != FILE_OWN && (u32)mapping->inode != (u32)file->inode &&
	       !strcmp(mapping->path, file->path);
}

static int note_mappings(const struct config *config, struct probe_results *known, int pid)
{
	int proc = config->target->proc, result = 0;
	struct vec mappings = mappings_unless_locked(proc, mappings_live_thread(proc, pid));
	const struct mapping *mapping;
	const struct probed_file *file;

	vec_for_each(mapping, &mappings) {
		vec_for_each(file, &config->plan.files) {
			if (result || !mapping->executable)
				break;
			if (mapping->inode == file->inode) {
				result = bitset_add(&known->loaded_files, file->index);
			} else if (replaces(mapping, file) &&
				   !bitset_has(&known->replaced_files, file->index)) {
				notice("process %d runs another version of %s, which has no probes, so its calls are missed; start procstat again once the old version has exited",
				       pid, file->path);
				result = bitset_add(&known->replaced_files, file->index);
			}
		}
	}
	vec_clear(&mappings, free);
	return result;
}

int probing_note_loads(const struct config *config, struct ledger *ledger)
{
	static const struct traps none;
	struct probe_results *known = &ledger->probes;
	u64 read_to = known->mappings_read_to;
	const struct probed_file *file;
	const struct process *process;

	vec_for_each(file, &config->plan.files) {
		struct traps traps =
			ledger_traps(ledger, file_traps_subject(file->index, 0), false);

		if ((file->loaded || file->kind == FILE_OWN ||
		     memcmp(&traps, &none, sizeof(none)) != 0) &&
		    bitset_add(&known->loaded_files, file->index))
			return -ENOMEM;
	}
	/* A process can join with the file loaded already. What it loads later hits a probe. */
	vec_for_each(process, &ledger->processes.members) {
		if (!config->plan.files.count || process->id <= read_to)
			continue;
		known->mappings_read_to = max_u64(known->mappings_read_to, process->id);
		if (process->life != LIFE_ENDED && process->who.pid &&
		    note_mappings(config, known, (int)process->who.pid))
			return -ENOMEM;
	}
	return 0;
}

static u64 calls_so_far(const struct ledger *ledger, u64 subject)
{
	return ledger_calls(ledger, subject, true) + ledger_calls(ledger, subject, false);
}

int probing_give_up_calls(const struct probe_plan *plan, struct ledger *ledger)
{
	struct tally tally = { .ledger = ledger };

	for (u32 function = 0; function < plan->functions.count; function++) {
		u64 open = sat_sub(calls_so_far(ledger, entries_subject(function)),
				   calls_so_far(ledger, function_subject(function)));

		if (open)
			tally_count(&tally, (struct destination){ function_subject(function) },
				    open);
	}
	return tally.error;
}

struct value probing_cost(const struct probe_plan *plan, const struct ledger *ledger, bool total)
{
	const struct probed_file *file;
	u64 ns = 0;

	vec_for_each(file, &plan->files)
		ns += ledger_cost_ns(
			ledger, ledger_traps(ledger, file_traps_subject(file->index, 0), total));
	return value_if(plan->files.count, ns);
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

void probing_report_unloaded(const struct probe_plan *plan, const struct ledger *ledger)
{
	const struct probed_file *file;

	vec_for_each(file, &plan->files) {
		if (!bitset_has(&ledger->probes.loaded_files, file->index))
			notice("no process of the target was seen to load %s, %s; /proc/PID/maps lists the files that a process runs",
			       file->path,
			       file->watched ? "so its probes show nothing" :
					       "though a brief load of this file would be missed");
	}
}
