// SPDX-License-Identifier: MIT
#include "stats/ledger.h"

#include "account/frames.h"

struct process *ledger_process(struct ledger *ledger, struct identity who)
{
	struct process *process = map_need(&ledger->processes_by_identity, who.tgid, who.birth,
					   NULL, sizeof(*process));

	if (process && !process->id)
		*process =
			(struct process){ ++ledger->last_id, who, .wait_status = STATUS_RUNNING };
	return process;
}

struct thread *ledger_thread(struct ledger *ledger, struct process *process, u32 id)
{
	struct thread *thread =
		map_need(&ledger->threads_by_id, process->id, id, NULL, sizeof(*thread));

	if (thread) {
		thread->id = id;
		thread->process = process;
	}
	return thread;
}

struct row *ledger_row(struct ledger *ledger, struct process *process, struct thread *thread,
		       u32 cpu)
{
	struct row *row = map_need(&ledger->rows_by_owner, row_owner(process, thread), cpu,
				   &ledger->rows, sizeof(*row));

	if (!row)
		return NULL;
	row->process = process;
	row->thread = thread;
	row->cpu = cpu;
	return row;
}

struct timing *ledger_timing(struct ledger *ledger, u64 subject)
{
	struct timing *timing = map_need(&ledger->timings_by_subject, subject, 0, &ledger->timings,
					 sizeof(*timing));

	if (timing)
		timing->subject = subject;
	return timing;
}

u64 process_wall_ns(const struct process *process, u64 time)
{
	return process->earlier_ns +
	       sat_sub(min_u64(process->window.until, time), process->window.since);
}

int ledger_watch(struct ledger *ledger, struct process *process, u64 since)
{
	if (process->watched)
		process->earlier_ns = process_wall_ns(process, since);
	process->window = (struct window){ .since = since, .until = WINDOW_OPEN };
	if (process->watched)
		return 0;
	process->watched = process->member = true;
	process->joined = since;
	return vec_push(&ledger->watched, process);
}

int ledger_add(struct ledger *ledger, struct row *row, const struct cpu_counters *gain)
{
	if (!row)
		return -ENOMEM;
	cpu_counters_add(&row->total, gain);
	if (row->process)
		cpu_counters_add(&row->process->total, gain);
	if (row->changed || cpu_counters_empty(gain))
		return 0;
	row->changed = true;
	return vec_push(&ledger->changed, row);
}

int ledger_add_blame(struct ledger *ledger, struct blame more)
{
	struct blame *blame = more.waiter && more.holder ?
				      map_need(&ledger->blames_by_pair, more.waiter->id,
					       more.holder->id, &ledger->blames, sizeof(*blame)) :
				      NULL;
	bool news;

	if (!blame)
		return -ENOMEM;
	news = more.recent_ns && !blame->recent_ns;
	more.recent_ns += blame->recent_ns;
	more.total_ns += blame->total_ns;
	*blame = more;
	return news ? vec_push(&ledger->recent_blames, blame) : 0;
}

int ledger_blame(struct ledger *ledger, struct process *waiter, const struct holder *holder, u64 ns)
{
	struct process *process;

	if (!ns)
		return 0;
	process = ledger_process(ledger, holder->who);
	if (process && !process->watched) {
		process->comm = holder->comm;
		process->comm.text[COMM_SIZE - 1] = '\0';
	}
	return ledger_add_blame(ledger, (struct blame){ waiter, process, ns, ns });
}

int ledger_add_hits(struct ledger *ledger, struct hits more)
{
	struct hits *hits = more.process ? map_need(&ledger->hits_by_thread, more.process->id,
						    hits_key(&more), &ledger->hits, sizeof(*hits)) :
					   NULL;

	if (!hits)
		return -ENOMEM;
	more.thread.comm.text[COMM_SIZE - 1] = '\0';
	more.thread.fate = hits->thread.fate;
	more.total += hits->total;
	more.recent += hits->recent;
	*hits = more;
	return 0;
}

int ledger_time(struct ledger *ledger, u64 subject, struct sample sample, u32 scale)
{
	struct timing *timing = ledger_timing(ledger, subject);

	return timing ? distribution_add(&timing->recent, sample, ledger->scales[scale]) : -ENOMEM;
}

int ledger_count(struct ledger *ledger, u64 subject)
{
	struct timing *timing = ledger_timing(ledger, subject);

	return timing ? distribution_add_untimed(&timing->recent, 1) : -ENOMEM;
}

static u64 all_calls(const struct timing *timing)
{
	return distribution_calls(&timing->recent) + distribution_calls(&timing->earlier);
}

int ledger_give_up_calls(struct ledger *ledger)
{
	for (u32 function = 0; function < ledger->plan.functions.count; function++) {
		const struct timing *entries =
			map_get(&ledger->timings_by_subject, entries_subject(function), 0);
		struct timing *ended =
			entries ? ledger_timing(ledger, function_subject(function)) : NULL;

		if (entries &&
		    (!ended || distribution_add_untimed(&ended->recent, sat_sub(all_calls(entries),
										all_calls(ended)))))
			return -ENOMEM;
	}
	return 0;
}

int ledger_rotate(struct ledger *ledger)
{
	struct timing *timing;
	struct blame *blame;
	struct hits *hits;
	struct row *row;

	vec_for_each(row, &ledger->changed) {
		row->reported = row->total;
		row->changed = false;
	}
	ledger->changed.count = 0;
	vec_for_each(blame, &ledger->recent_blames)
		blame->recent_ns = 0;
	ledger->recent_blames.count = 0;
	vec_for_each(hits, &ledger->hits)
		hits->recent = 0;
	vec_for_each(timing, &ledger->timings) {
		if (distribution_merge(&timing->earlier, &timing->recent))
			return -ENOMEM;
		distribution_clear(&timing->recent);
	}
	return 0;
}

static void timing_free(void *item)
{
	struct timing *timing = item;

	distribution_clear(&timing->recent);
	distribution_clear(&timing->earlier);
	free(timing);
}

void ledger_clear(struct ledger *ledger)
{
	vec_clear(&ledger->watched, NULL);
	vec_clear(&ledger->changed, NULL);
	vec_clear(&ledger->rows, free);
	vec_clear(&ledger->timings, timing_free);
	plan_release(&ledger->plan);
	call_tree_clear(&ledger->calls);
	vec_clear(&ledger->recent_blames, NULL);
	vec_clear(&ledger->blames, free);
	vec_clear(&ledger->hits, free);
	map_clear(&ledger->hits_by_thread, NULL);
	map_clear(&ledger->timings_by_subject, NULL);
	map_clear(&ledger->blames_by_pair, NULL);
	map_clear(&ledger->processes_by_identity, free);
	map_clear(&ledger->folding.heirs, free);
	map_clear(&ledger->threads_by_id, free);
	map_clear(&ledger->rows_by_owner, NULL);
}

const struct timing *timing_of(const struct ledger *ledger, u64 subject)
{
	static const struct timing none;
	const struct timing *timing = map_get(&ledger->timings_by_subject, subject, 0);

	return timing ? timing : &none;
}
