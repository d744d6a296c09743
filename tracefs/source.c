// SPDX-License-Identifier: MIT
#include "tracefs/source.h"

#include <string.h>
#include <unistd.h>

#include "tracefs/frames.h"
#include "tracefs/exits.h"
#include "tracefs/members.h"
#include "tracefs/probes.h"
#include "tracefs/setup.h"
#include "tracefs/slices.h"
#include "tracefs/tasks.h"
#include "util/machine.h"

#define POLL_NS (20 * NS_PER_MS)
#define CHANNEL_POLL_NS (5 * NS_PER_MS)
/* A trace record is stamped just before it can be read, so newer ones wait for the next read. */
#define IN_FLIGHT_US 200
/* Long enough for a timer tick to show what each busy CPU is running. */
#define WARM_UP_US 11000

struct ftrace_source {
	struct source source;

	struct tracker tracker;
	struct tracing tracing;
	u64 scanned_after; /* the end of the latest gap that /proc has been read for */
	/* If not 0, the time after which tasks missing from /proc can be ended. */
	u64 gone_by;
	u64 members_known; /* when the latest scan of /proc ended */
	u64 lost_before;
	u64 boundary; /* the time of the latest snapshot */
};

static struct ftrace_source *self_of(struct source *source)
{
	return container_of(source, struct ftrace_source, source);
}

static int failure(int code, struct error *error)
{
	if (code == -ENOMEM)
		return error_no_memory(error);
	return code ? error_set(error, code,
				"leave procstat's instances in tracefs alone while it runs",
				"cannot read the trace: %s", strerror(-code)) :
		      0;
}

/* A trace record's channel, or NULL if the main decoder reads its instance. */
static const struct channel *channel_of(const struct tracing *tracing,
					const struct trace_record *record)
{
	const struct channel *channel;

	vec_for_each(channel, &tracing->channels) {
		if (channel->instance == record->instance)
			return channel;
	}
	return NULL;
}

static int on_record(void *context, const struct trace_record *record)
{
	struct ftrace_source *self = context;
	const struct channel *channel = channel_of(&self->tracing, record);
	struct trace_event event;

	if (!decoder_read(channel ? &channel->decoder : &self->tracing.decoder, record, &event)) {
		if (channel && channel->on_other_event)
			channel->on_other_event(&self->tracker, event.tid);
		return 0;
	}
	if ((!channel || channel->shows_running) &&
	    slices_observe(&self->tracker, record->cpu, event.tid, record->time))
		return -ENOMEM;
	return event.format->spec.handle(&self->tracker, &event);
}

/* Whichever buffer a gap is in, no call is followed across it. */
static int on_gap(void *context, const struct trace_record *latest, u64 until)
{
	struct ftrace_source *self = context;
	struct tracker *tracker = &self->tracker;
	bool scheduler = !channel_of(&self->tracing, latest);

	/* The first record after the gap is left out too: it may need one from just before it. */
	tracker->calls_blind_until = max_u64(tracker->calls_blind_until, until + 1);
	frames_forget(tracker, 0);
	if (views_notify(tracker, on_gap, latest->cpu, scheduler))
		return -ENOMEM;
	return scheduler ? slices_gap(tracker, latest->cpu, until) : 0;
}

static int scan(struct ftrace_source *self, u64 time, struct error *error)
{
	int result = members_scan(&self->tracker, time, error);

	self->scanned_after = self->tracker.blind_until;
	self->members_known = self->gone_by = tracker_now(&self->tracker);
	return result;
}

/* A hit shows an outsider only if no member can have been unknown, as after a gap. */
static bool has_met_outsider(const struct ftrace_source *self)
{
	const struct tracker *tracker = &self->tracker;

	return self->tracing.uprobes && !tracker->config->plan.probe_all && self->members_known &&
	       tracker->blind_until <= self->scanned_after &&
	       tracker->outsider_hit_at > self->members_known;
}

static int withdraw_probes(struct ftrace_source *self, u64 time, struct error *error)
{
	/* A call that is open now will never be seen to end. */
	frames_forget(&self->tracker, time);
	self->tracker.unprobed_since = time;
	return probes_withdraw(&self->tracing, error);
}

/* Handles every trace record from before @time, and rescans /proc if any were lost. */
static int read_until(struct ftrace_source *self, u64 time, struct error *error)
{
	struct tracker *tracker = &self->tracker;
	int result = streams_read(&self->tracing.streams, time);

	if (!result && self->gone_by && time > self->gone_by) {
		self->gone_by = 0;
		result = tasks_end_gone(tracker, time);
	}
	if (result)
		return failure(result, error);
	if (tracker->blind_until > self->scanned_after && time >= tracker->blind_until)
		result = scan(self, time, error);
	if (!result && has_met_outsider(self))
		result = withdraw_probes(self, time, error);
	tracing_pace_runtimes(&self->tracing, tracker, time);
	tracing_add_members(&self->tracing, &tracker->newcomers);
	self->source.alive = tracker->alive;
	return result;
}

static int poll_source(struct source *source, struct error *error)
{
	struct ftrace_source *self = self_of(source);

	return read_until(self, tracker_now(&self->tracker) - IN_FLIGHT_US * NS_PER_US, error);
}

static int take_open_calls(struct tracker *tracker, u64 time)
{
	struct task *task;

	map_for_each(task, &tracker->members) {
		if (!task->exiting && views_notify(tracker, on_run_end, task, time))
			return -ENOMEM;
	}
	return frames_take_open(tracker, time);
}

static int snapshot(struct source *source, bool last, u64 *time, struct error *error)
{
	struct ftrace_source *self = self_of(source);
	u64 boundary = tracker_now(&self->tracker);
	int result;

	self->boundary = boundary;
	usleep(IN_FLIGHT_US);
	result = read_until(self, boundary, error);
	*time = boundary - self->tracker.started;
	/* A process whose last switch went unseen never ends, but must not keep the run going. */
	source->alive = self->tracker.unexited;
	self->tracker.ledger->lost.counts[LOSS_RECORDS] =
		self->tracing.streams.lost - self->lost_before;
	self->tracker.ledger->lost.counts[LOSS_UNPROBED] =
		members_unprobed_ns(&self->tracker, boundary) / NS_PER_US;
	if (!result)
		result = failure(slices_end_interval(&self->tracker, boundary), error);
	if (!result && last)
		result = failure(take_open_calls(&self->tracker, boundary), error);
	if (last)
		frames_forget(&self->tracker, boundary);
	return result;
}

static int list_sleepers(struct source *source, struct error *error)
{
	struct ftrace_source *self = self_of(source);

	return failure(members_list_sleepers(&self->tracker, self->boundary), error);
}

static int start(struct source *source, u64 *started, struct error *error)
{
	struct ftrace_source *self = self_of(source);
	struct tracker *tracker = &self->tracker;
	/* What the trace holds so far comes first, so that /proc's newer state wins. */
	int result = poll_source(source, error);
	u64 time;

	if (!result)
		result = scan(self, tracker_now(tracker), error);
	if (result)
		return result;
	tracing_add_members(&self->tracing, &tracker->newcomers);
	usleep(WARM_UP_US);
	*started = clock_ns(CLOCK_MONOTONIC);
	time = *started - tracker->clock_offset;
	usleep(IN_FLIGHT_US);
	result = read_until(self, time, error);
	self->lost_before = self->tracing.streams.lost;
	tracker->reporter.started = time;
	return result ? result : failure(members_start(tracker, time), error);
}

static void close_source(struct source *source)
{
	struct ftrace_source *self = self_of(source);

	tracing_close(&self->tracing);
	frames_forget(&self->tracker, 0);
	tasks_clear(&self->tracker);
	tracker_release(&self->tracker);
	free(self);
}

static int open_source(const struct config *config, const struct results *results,
		       struct source **source, struct error *error)
{
	struct ftrace_source *self;
	int result;

	if (config->needs & NEEDS_STACKS)
		return error_set(error, -ENOTSUP, "allow BPF, or leave that out",
				 "--%s needs BPF, because ftrace cannot copy a stack",
				 config_option_for(config, NEEDS_STACKS));
	if (config->downstream)
		return error_set(error, -ENOTSUP, "allow BPF, or leave that out",
				 "--downstream needs BPF, because ftrace cannot time requests");
	if (config->target->nested)
		return error_set(error, -ENOTSUP,
				 "run procstat outside the container, or allow BPF",
				 "ftrace's process ids cannot be mapped into this PID namespace");
	result = probes_refuse_outsiders(config, error);
	if (result)
		return result;
	self = calloc(1, sizeof(*self));
	if (!self)
		return error_no_memory(error);
	if (tracker_init(&self->tracker, config, results, machine_possible_cpus())) {
		free(self);
		return error_no_memory(error);
	}
	self->source = (struct source){ .ops = &ftrace_source, .fd = -1 };
	self->tracing.source = &self->source;
	self->tracing.streams =
		(struct streams){ .on_record = on_record, .on_gap = on_gap, .context = self };
	result = tracing_open(&self->tracing, &self->tracker, error);
	if (result) {
		close_source(&self->source);
		return result;
	}
	self->source.poll_ns = self->tracing.channels.count ? CHANNEL_POLL_NS : POLL_NS;
	results->ledger->traced = true;
	results->ledger->has_hrtimer = self->source.hrtimer;
	*source = &self->source;
	return 0;
}

const struct source_ops ftrace_source = {
	.name = "ftrace",
	.title = "ftrace",
	.open = open_source,
	.start = start,
	.poll = poll_source,
	.snapshot = snapshot,
	.list_sleepers = list_sleepers,
	.close = close_source,
};
