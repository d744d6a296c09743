// SPDX-License-Identifier: MIT
#include "run/run.h"

#include <poll.h>
#include <unistd.h>

#include "stats/compact.h"
#include "stats/profile_shares.h"
#include "stats/usage.h"
#include "run/ending.h"
#include "run/probing.h"
#include "run/records.h"
#include "run/sleepers.h"
#include "util/duration.h"

#define NEVER (~0ULL)
/* After a batch of events the source is left alone for this long, so a storm costs few wake-ups. */
#define REST_NS (5 * NS_PER_MS)
/* How long a command that was sent a signal is still measured, to get its end in the summary. */
#define GRACE_NS NS_PER_S

/* What is due when, as times since the start of the run. */
struct schedule {
	u64 boundary;
	u64 end;
	u64 polled;
	bool had_events; /* they ended the last wait */
	bool clogged;	 /* an output is backed up, so the source is not polled */
};

static void on_event(void *context, const struct event *event)
{
	struct run *run = context;

	if (census_event(&run->census, event))
		run->out_of_memory = true;
	if (event->kind > EVENT_ENDED)
		return;
	output_set_time(&run->output, event->time);
	for (size_t i = 0; run->views[i]; i++)
		if (run->views[i]->event && run->views[i]->event(&run->contexts[i], event))
			run->out_of_memory = true;
	if (event->kind == EVENT_SPAWN && event->child)
		limits_note(&run->limits, (int)event->child->who.pid);
	if (event->kind == EVENT_EXEC && !event->mention)
		limits_note(&run->limits, (int)event->process->who.pid);
	probing_explain_exit(&run->config->plan, event);
}

int run_prepare(struct run *run, struct error *error)
{
	run->results =
		(struct results){ .ledger = &run->ledger, .on_event = on_event, .context = run };
	output_init(&run->output, run->reports, run->quiet);
	if (output_analyse(&run->output, run->views) ||
	    census_open(&run->census, run->config, &run->ledger))
		return error_no_memory(error);
	for (size_t i = 0; run->views[i]; i++) {
		void *state = calloc(1, run->views[i]->state_size + 1);

		if (!state)
			return error_no_memory(error);
		run->contexts[i] = (struct view_context){ .config = run->config,
							  .ledger = &run->ledger,
							  .sink = &run->output.sink,
							  .state = state };
	}
	return run_catch_signals(run, error);
}

void run_release(struct run *run)
{
	if (run->output.reports)
		output_unspool(&run->output);
	output_release(&run->output);
	for (size_t i = 0; i < MAX_VIEWS && run->contexts[i].state; i++) {
		if (run->views[i]->release)
			run->views[i]->release(run->contexts[i].state);
		free(run->contexts[i].state);
	}
	limits_clear(&run->limits);
	census_close(&run->census);
	ledger_clear(&run->ledger);
	if (run->signals >= 0)
		close(run->signals);
}

static void put_records(struct run *run, struct timeframe timeframe, const struct losses *lost)
{
	output_set_time(&run->output, run->last_boundary);
	for (size_t i = 0; run->views[i]; i++)
		if (view_put_records(run->views[i], &run->contexts[i], timeframe))
			run->out_of_memory = true;
	put_close(run, timeframe, lost, &run->output.sink);
}

static int end_interval(struct run *run, bool last, struct error *error)
{
	u64 began = run->last_boundary;
	int result = run->source->ops->snapshot(run->source, last, &run->last_boundary, error);
	struct losses lost = losses_since(run->ledger.lost, &run->lost_reported);

	if (!result)
		result = sleepers_update(run, run->last_boundary - began, last, error);
	if (result)
		return result;
	run->lost_reported = run->ledger.lost;
	if ((last && probing_give_up_calls(&run->config->plan, &run->ledger)) ||
	    probing_note_loads(run->config, &run->ledger) || usage_divide(&run->ledger) ||
	    census_settle(&run->census) || census_end_interval(&run->census) ||
	    (run->config->needs & NEEDS_STACKS &&
	     shares_divide(&run->ledger, NS_PER_S / config_rate(run->config),
			   last || run->last_boundary - began >= NS_PER_S)))
		return error_no_memory(error);
	output_set_time(&run->output, run->last_boundary);
	for (size_t i = 0; run->views[i]; i++)
		if (run->views[i]->on_boundary)
			run->views[i]->on_boundary(&run->contexts[i], run->last_boundary - began);
	if (!run->quiet)
		put_records(run, (struct timeframe){ SCOPE_INTERVAL, run->last_boundary - began },
			    &lost);
	if (run->out_of_memory || ledger_rotate(&run->ledger) ||
	    ((last || compaction_is_due(&run->ledger)) && ledger_compact(&run->ledger)))
		return error_no_memory(error);
	return 0;
}

/* Compacts in the middle of an interval, so that memory does not grow with its length. */
static int compact_early(struct run *run, struct error *error)
{
	int result = run->source->ops->snapshot(run->source, false, &(u64){ 0 }, error);

	if (!result && (census_settle(&run->census) || ledger_compact(&run->ledger)))
		return error_no_memory(error);
	return result;
}

static void summarize(struct run *run)
{
	struct event event = { .kind = EVENT_ENDED, .time = run->last_boundary };
	struct process *process;

	if (limits_finish(&run->limits, &run->ledger, run->last_boundary))
		run->out_of_memory = true;
	vec_for_each(process, &run->ledger.processes.members) {
		event.process = process;
		if (process->life != LIFE_ENDED)
			results_deliver(&run->results, &event);
	}
	put_records(run, (struct timeframe){ SCOPE_TOTAL, run->last_boundary }, &run->ledger.lost);
	output_flush(&run->output);
	probing_report_unloaded(&run->config->plan, &run->ledger);
}

static u64 elapsed(const struct run *run)
{
	return sat_sub(clock_ns(CLOCK_MONOTONIC), run->output.started);
}

/* Sleeps until something is due. Returns whether that includes polling the source. */
static bool await(const struct run *run, struct schedule *schedule)
{
	const struct source *source = run->source;
	u64 now = elapsed(run), wake = min_u64(schedule->boundary, schedule->end), ns;
	bool resting = schedule->had_events && now < schedule->polled + REST_NS;
	struct pollfd fds[2 + MAX_SPOOLS] = {
		{ run->signals, POLLIN },
		{ resting || schedule->clogged ? -1 : source->fd, POLLIN },
	};

	wake = min_u64(wake, limits_wake_time(&run->limits));
	if (source->poll_ns)
		wake = min_u64(wake, schedule->polled + source->poll_ns);
	ns = sat_sub(schedule->clogged ?
			     schedule->end :
			     min_u64(wake, resting ? schedule->polled + REST_NS : NEVER),
		     now);
	ppoll(fds, 2 + spools_poll_on(&run->output.spools, fds + 2),
	      &(struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) }, NULL);
	schedule->had_events = fds[1].revents;
	return schedule->had_events || elapsed(run) >= wake;
}

static bool is_over(const struct run *run)
{
	return run->output.failed || run->target->command.ended ||
	       (run->target->rule.kind == TARGET_PID && !run->source->alive);
}

/* Boundaries fall on multiples of the interval. Those that a stall has missed are skipped. */
static u64 next_boundary(const struct run *run)
{
	return (run->last_boundary / run->interval_ns + 1) * run->interval_ns;
}

static int advance(struct run *run, struct schedule *schedule, bool poll_due, u64 now,
		   struct error *error)
{
	int result = 0;

	if (poll_due) {
		result = run->source->ops->poll(run->source, error);
		schedule->polled = elapsed(run);
	}
	if (result || is_over(run))
		return result;
	if (limits_poll(&run->limits, &run->ledger, now))
		return error_no_memory(error);
	if (now < schedule->boundary)
		return compaction_is_urgent(&run->ledger) ? compact_early(run, error) : 0;
	result = end_interval(run, false, error);
	schedule->boundary = max_u64(next_boundary(run), schedule->boundary + run->interval_ns);
	return result;
}

static int loop(struct run *run, struct error *error)
{
	struct schedule schedule = { run->interval_ns,
				     run->duration_ns ? run->duration_ns : NEVER };
	int result = 0;

	while (!result && !is_over(run)) {
		bool poll_due = await(run, &schedule), again = run->stop_signal;
		u64 now = elapsed(run);

		if (run_take_signals(run))
			schedule.end =
				min_u64(schedule.end,
					run->target->command.pid && !again ? now + GRACE_NS : 0);
		if (now >= schedule.end || is_over(run))
			break;
		if (!schedule.clogged)
			result = advance(run, &schedule, poll_due, now, error);
		output_flush(&run->output);
		schedule.clogged = output_is_clogged(&run->output);
	}
	return result;
}

int run_measure(struct run *run, struct error *error)
{
	struct target *target = run->target;
	int result;

	plan_exercise(&run->config->plan, run->ledger.probes.trap_ns);
	result = run->source->ops->start(run->source, &run->output.started, error);
	if (result)
		return result;
	limits_note(&run->limits, target->command.pid);
	if (probing_note_loads(run->config, &run->ledger) || census_start(&run->census) ||
	    limits_start(&run->limits, target->proc, &run->ledger))
		return error_no_memory(error);
	output_spool(&run->output);
	output_set_time(&run->output, 0);
	put_start(run, &run->output.sink);
	output_flush(&run->output);
	if (!is_over(run) && target->command.pid)
		command_release(&target->command);
	else if (!is_over(run) && !run->ledger.processes.members.count)
		target_say_waiting(target);

	result = loop(run, error);
	if (!result)
		result = end_interval(run, true, error);
	if (!result)
		summarize(run);
	return !result && run->out_of_memory ? error_no_memory(error) : result;
}
