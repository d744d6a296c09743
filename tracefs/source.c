// SPDX-License-Identifier: MIT
/* The ftrace source: reading the trace in time, and cutting it into intervals. */
#include "tracefs/source.h"

#include <string.h>

#include <unistd.h>

#include "tracefs/setup.h"
#include "util/duration.h"
#include "util/machine.h"

#define POLL_NS (20 * NS_PER_MS)
#define CALLS_POLL_NS (5 * NS_PER_MS)
/*
 * A record is stamped a moment before it can be read. Newer ones than this wait for the next read.
 */
#define IN_FLIGHT_US 200
/* Long enough for a timer tick to show what each busy CPU is running. */
#define WARM_UP_US 11000

struct ftrace_source {
	struct source source;

	struct tracker tracker;
	struct tracing tracing;
	u64 scanned_after; /* the end of the latest gap that /proc has been read for */
	u64 bury_at;	   /* if not 0, when the tasks that /proc lacked can have no more records */
	u64 lost_before;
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

/* NULL for the main instance, and for the others that its decoder reads. */
static const struct channel *channel_of(const struct tracing *tracing,
					const struct trace_record *record)
{
	if (!record->instance)
		return tracing->graphing ? &tracing->graph : NULL;
	return record->instance == tracing->calls.instance  ? &tracing->calls :
	       record->instance == tracing->probes.instance ? &tracing->probes :
							      NULL;
}

static int on_record(void *context, const struct trace_record *record)
{
	struct ftrace_source *self = context;
	const struct channel *channel = channel_of(&self->tracing, record);
	struct trace_event event;

	if (!decoder_read(channel ? &channel->decoder : &self->tracing.decoder, record, &event)) {
		if (channel == &self->tracing.calls)
			syscalls_named(&self->tracker, event.tid);
		return 0;
	}
	/* A kernel function or a tracepoint of the user's may lie in the middle of a switch. */
	if (channel && channel != &self->tracing.calls)
		return event.format->spec.handle(&self->tracker, &event);
	if (blame_notice_switch(&self->tracker, &event) || slices_observe(&self->tracker, &event))
		return -ENOMEM;
	return event.format->spec.handle(&self->tracker, &event);
}

/* Whichever buffer it is in, no call or chain is followed across a gap. */
static int on_gap(void *context, const struct trace_record *latest, u64 until)
{
	struct ftrace_source *self = context;
	struct tracker *tracker = &self->tracker;
	struct task *task;
	int result = 0;

	syscalls_gap(tracker, until);
	frames_forget(tracker, 0);
	map_for_each(task, &tracker->members)
		result |= marks_abandon(tracker, task);
	if (!channel_of(&self->tracing, latest))
		slices_gap(tracker, latest->cpu, until);
	return result;
}

static int scan(struct ftrace_source *self, u64 time, struct error *error)
{
	int result = members_scan(&self->tracker, time, error);

	self->scanned_after = self->tracker.blind_until;
	self->bury_at = tracker_now(&self->tracker);
	return result;
}

/* Takes in every record from before @time, and makes up from /proc for those that were lost. */
static int read_until(struct ftrace_source *self, u64 time, struct error *error)
{
	struct tracker *tracker = &self->tracker;
	int result = streams_read(&self->tracing.streams, time);

	if (!result && self->bury_at && time > self->bury_at) {
		self->bury_at = 0;
		result = members_bury(tracker, time);
	}
	if (result)
		return failure(result, error);
	if (tracker->blind_until > self->scanned_after && time >= tracker->blind_until)
		result = scan(self, time, error);
	tracing_pace_runtimes(&self->tracing, tracker->switches, time);
	tracing_add_members(&self->tracing, &tracker->newcomers);
	self->source.alive = tracker->alive;
	return result;
}

static int poll_source(struct source *source, struct error *error)
{
	struct ftrace_source *self = self_of(source);

	return read_until(self, tracker_now(&self->tracker) - IN_FLIGHT_US * NS_PER_US, error);
}

static int snapshot(struct source *source, bool last, u64 *time, struct error *error)
{
	struct ftrace_source *self = self_of(source);
	u64 boundary = tracker_now(&self->tracker);
	int result;

	usleep(IN_FLIGHT_US);
	result = read_until(self, boundary, error);
	*time = boundary - self->tracker.started;
	/* A process whose last switch went unseen never ends, but must not keep the run going. */
	source->alive = self->tracker.unexited;
	self->tracker.ledger->lost.counts[LOSS_RECORDS] =
		self->tracing.streams.lost - self->lost_before;
	if (last)
		frames_forget(&self->tracker, boundary);
	return result ? result : failure(slices_end_interval(&self->tracker, boundary), error);
}

static int start(struct source *source, u64 *started, struct error *error)
{
	struct ftrace_source *self = self_of(source);
	struct tracker *tracker = &self->tracker;
	/* What the trace holds so far comes first, so that /proc is the later word. */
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
	return result ? result : failure(members_start(tracker, time), error);
}

static void close_source(struct source *source)
{
	struct ftrace_source *self = self_of(source);

	tracing_close(&self->tracing);
	tasks_clear(&self->tracker);
	cgroups_close(&self->tracker.cgroups);
	vec_clear(&self->tracker.newcomers, NULL);
	free(self->tracker.cpus[0].history);
	free(self->tracker.cpus);
	free(self);
}

static struct ftrace_source *create(const struct config *config, const struct results *results)
{
	struct ftrace_source *self = calloc(1, sizeof(*self));
	u32 cpu_count = machine_possible_cpus();
	struct cpu *cpus = calloc(cpu_count, sizeof(*cpus));
	struct history *histories =
		config_has_view(config, VIEW_BLAME) ? calloc(cpu_count, sizeof(*histories)) : NULL;

	if (!self || !cpus || (config_has_view(config, VIEW_BLAME) && !histories)) {
		free(self);
		free(cpus);
		free(histories);
		return NULL;
	}
	for (u32 cpu = 0; cpu < cpu_count; cpu++)
		cpus[cpu] = (struct cpu){ NO_TID, .history = histories ? &histories[cpu] : NULL };
	results->ledger->calls.filter = &config->plan.call_filter;
	results->ledger->calls.lost = &results->ledger->lost.counts[LOSS_CALLS];
	/* A target can make up any number of system calls. */
	aggregate_limit(&results->ledger->aggregates[VIEW_SYSCALL], 8192,
			&results->ledger->lost.counts[LOSS_CALLS]);
	self->tracker = (struct tracker){
		.config = config,
		.results = results,
		.ledger = results->ledger,
		.calls = config->needs & NEEDS_CALL_PATHS ? &results->ledger->calls : NULL,
		.rule = &config->target->rule,
		.started = WINDOW_OPEN,
		.clock_offset = machine_clock_offset(),
		.tick_ns = machine_tick_ns(),
		.cpus = cpus,
		.cpu_count = cpu_count,
		.timer_irq = -1,
		.command_pid = (u32)config->target->command.pid,
	};
	self->tracing.streams = (struct streams){ on_record, on_gap, self };
	return self;
}

static void write_caveats(struct ftrace_source *self)
{
	const struct config *config = self->tracker.config;
	const char *passed_over = self->tracing.passed_over.cause;
	bool wanted = config->args || config->failed || config->target->rule.name_count;

	if (self->tracker.syscall_leaves)
		source_caveat(&self->source, "%.200s, so system calls are the call tree's leaves",
			      self->tracing.no_graph.cause);
	if (config->secondary)
		return;
	if (*passed_over && !self->tracker.syscall_leaves)
		source_caveat(&self->source, "%.200s, so hrtimer time is %s%s", passed_over,
			      self->tracing.hrtimer ? "from " : "not measured",
			      self->tracing.hrtimer ? self->tracing.hrtimer : "");
	if (wanted && !self->tracker.probing)
		source_caveat(
			&self->source,
			"without kprobes or event probes, the arguments of very short programs are missed");
}

static int open_source(const struct config *config, const struct results *results,
		       struct source **source, struct error *error)
{
	struct ftrace_source *self;
	int result;

	if (config->target->nested)
		return error_set(error, -ENOTSUP,
				 "run procstat outside the container, or allow BPF",
				 "ftrace's process ids cannot be mapped into this PID namespace");
	self = create(config, results);
	if (!self)
		return error_no_memory(error);
	result = tracing_open(&self->tracing, &self->tracker, error);
	if (result) {
		close_source(&self->source);
		return result;
	}
	self->source = (struct source){ &ftrace_source, self->tracing.hrtimer, -1,
					config_has_view(config, VIEW_SYSCALL) ||
							config_has_probes(config) ?
						CALLS_POLL_NS :
						POLL_NS };
	write_caveats(self);
	results->ledger->measured = source_traced(config, self->tracing.hrtimer);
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
	.close = close_source,
};
