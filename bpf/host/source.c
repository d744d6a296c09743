// SPDX-License-Identifier: MIT
#include "bpf/host/source.h"

#include <bpf/bpf.h>
#include <string.h>
#include <unistd.h>

#include "bpf/host/calls.h"
#include "bpf/host/collect.h"
#include "bpf/host/coverage.h"
#include "bpf/host/deliver.h"
#include "bpf/host/load.h"
#include "bpf/host/reap.h"
#include "bpf/host/sleep_stacks.h"
#include "bpf/host/sleeps.h"
#include "bpf/host/views.h"
#include "target/target.h"
#include "util/duration.h"

/* Members can fork while they are being seeded, so /proc is read until it shows nobody new. */
#define MAX_SEED_ROUNDS 8
#define ENOUGH (-EINTR) /* stops the ring buffer's reader */

struct bpf_source {
	struct source source;
	struct core core;
	struct collector collector;
	struct span_reporter reporter;
	void *open_views[VIEWS]; /* the state of each view that has been opened */
	struct ring_buffer *ring;
	u64 budget; /* events left to read in this poll */
	u64 final;  /* the time of the last boundary, once it has been made */
	struct losses lost_before;
};

static struct bpf_source *self_of(struct source *source)
{
	return container_of(source, struct bpf_source, source);
}

static int failure(int code, struct error *error)
{
	if (code == -ENOMEM)
		return error_no_memory(error);
	return code ? error_set(error, code, "check the limit on open files, and try again",
				"cannot read the BPF tables: %s", strerror(-code)) :
		      0;
}

static int number_object(struct span_reporter *reporter, const u64 object[2])
{
	const struct bpf_source *self = container_of(reporter, struct bpf_source, reporter);

	return sleeps_number_object(&self->core, reporter->results->ledger,
				    (struct core_object){ object[0], object[1] });
}

static int poll_views(struct bpf_source *self)
{
	int result = 0;

	self->source.poll_ns = 0;
	for (enum view_id id = 0; !result && id < VIEWS; id++) {
		u64 due_in_ns = 0;

		if (self->open_views[id])
			result = self->core.views[id]->poll(self->open_views[id], &due_in_ns);
		if (due_in_ns && (due_in_ns < self->source.poll_ns || !self->source.poll_ns))
			self->source.poll_ns = due_in_ns;
	}
	return result;
}

/* A request or a call can name an endpoint that its view has not read yet. */
static int take_span(struct bpf_source *self, const struct logged_span *logged)
{
	int result = subject_is_turn(logged->span.subject) ? poll_views(self) : 0;

	return result ? result : spans_log(&self->reporter, logged);
}

/* The views have the endpoints and the profile's samples that a stall names. */
static int take_stall(struct bpf_source *self, const struct core_stall_event *raw)
{
	int result = poll_views(self);

	return result ? result : deliver_stall(&self->collector, raw);
}

static int on_event(void *context, void *data, size_t size)
{
	struct bpf_source *self = context;
	const struct core_event *raw = data;
	bool in_run =
		raw->time >= self->collector.started && (!self->final || raw->time < self->final);
	int result = 0;

	if (raw->kind == CORE_SLOT_ENDED && !self->final)
		result = reap_slot(&self->collector, raw->thread ? TABLE_THREADS : TABLE_PROCESSES,
				   (u32)raw->value);
	else if (raw->kind == CORE_CGROUP_PATH)
		deliver_cgroup(&self->collector, data);
	else if (raw->kind == CORE_SPAN && in_run)
		result = take_span(self, &((struct core_span_event *)data)->logged);
	else if (raw->kind == CORE_STALL && in_run)
		result = take_stall(self, data);
	else if (raw->kind < CORE_SPAN && in_run)
		result = deliver_lifecycle(&self->collector, raw);
	return result || --self->budget ? result : ENOUGH;
}

/* Reads one ring's worth at most, so that a storm cannot keep tables and signals waiting. */
static int drain(struct bpf_source *self)
{
	int result;

	self->budget =
		bpf_map__max_entries(self->core.object->maps.events) / sizeof(struct core_event);
	result = ring_buffer__consume(self->ring);
	return result >= 0 || result == ENOUGH ? 0 : result;
}

/*
 * Finds a new cgroup at the target's path that the hook in bpf/kernel/cgroup.bpf.h missed, because
 * the hook was not attached yet or could not read the path. An id that the hook writes meanwhile is
 * kept.
 */
static int follow_cgroup(const struct bpf_source *self)
{
	const struct target *target = self->collector.config->target;
	u64 *shared = &self->core.state->cgroup_id, known, id;

	if (target->rule.kind != TARGET_CGROUP)
		return 0;
	known = READ_ACQUIRE(*shared);
	id = cgroup_id_at(target->cgroup, target->cgroup_path.text);
	if (!id || id == known || !__sync_bool_compare_and_swap(shared, known, id))
		return 0;
	return core_iterate(self->core.object->links.add_cgroup_members);
}

static int poll_source(struct source *source, struct error *error)
{
	struct bpf_source *self = self_of(source);
	int result = drain(self);
	u64 ended = READ_ACQUIRE(self->core.state->ended);

	source->alive = READ_ACQUIRE(self->core.state->joined) - ended;
	if (!result)
		result = core_follow_sleepers(&self->core);
	if (!result)
		result = sleep_stacks_judge_new(&self->core, self->collector.results->ledger);
	if (!result)
		result = follow_cgroup(self);
	if (!result)
		result = poll_views(self);
	if (self->core.coverage)
		coverage_tell(self->core.coverage);
	return failure(result ? result : reap_orphans(&self->collector), error);
}

/*
 * Interrupts only the CPUs that may be running a member: others may be idle, or isolated. The first
 * boundary inside a PID namespace interrupts every CPU, which is the only way to find the running
 * members outside the namespace.
 */
static int split_slices(const struct bpf_source *self)
{
	const struct core *core = &self->core;
	const struct core_config *config = &core->object->rodata->config;
	bool everywhere = !self->collector.started && config->nested && config->discovers;
	int result = 0;

	for (u32 cpu = 0; !result && cpu < core->cpu_count; cpu++) {
		struct core_cpu *held = &core->cpus[cpu];
		bool seen = __atomic_exchange_n(&held->member_seen, false, __ATOMIC_ACQUIRE);

		if (everywhere || seen || READ_ACQUIRE(held->task))
			result = core_run(core->object->progs.on_irq_entry, (int)cpu);
	}
	return result;
}

/*
 * Makes a boundary, and reads the buffer that it closes. Sets @time to the boundary's time on the
 * kernel's clock, and @monotonic to the same instant on procstat's CLOCK_MONOTONIC.
 */
static int end_interval(struct bpf_source *self, u64 *time, u64 *monotonic)
{
	const struct core *core = &self->core;
	int result = collect_late_samples(&self->collector);
	u64 word;

	if (result)
		return result;
	/* This makes the scheduler update its own clock, on which open waits are measured. */
	clock_ns(CLOCK_THREAD_CPUTIME_ID);
	result = core_run(core->object->progs.open_boundary, -1);
	*monotonic = clock_ns(CLOCK_MONOTONIC);
	if (!result)
		result = core_iterate(core->object->links.visit_members);
	if (!result)
		result = split_slices(self);
	if (!result)
		result = core_follow_sleepers(core);
	if (!result)
		result = views_run(core, PROGRAM_AT_BOUNDARY);
	word = __atomic_and_fetch(&core->state->boundary, ~BOUNDARY_OPEN, __ATOMIC_SEQ_CST);
	*time = boundary_time(word);
	if (!result)
		result = sleep_stacks_judge_new(core, self->collector.results->ledger);
	if (!result)
		result = sleeps_judge_futexes(&self->core, self->collector.config->target->proc);
	return result ? result : collect_interval(&self->collector, word);
}

static struct losses read_losses(const struct core *core)
{
	struct losses lost = { .unseen_ns = READ_ACQUIRE(core->state->unseen_ns) };

	for (int loss = 0; loss < LOSSES; loss++)
		lost.counts[loss] = READ_ACQUIRE(core->state->lost[loss]);
	lost.counts[LOSS_HOOKS] += core_skipped(core);
	return lost;
}

static int snapshot(struct source *source, bool last, u64 *time, struct error *error)
{
	struct bpf_source *self = self_of(source);
	const struct core_state *state = self->core.state;
	u64 at = 0, monotonic, exited;
	int result;

	self->collector.ending = last;
	result = last ? poll_source(source, error) : 0;
	if (result)
		return result;
	__atomic_store_n(&self->core.state->closing, last, __ATOMIC_RELEASE);
	result = end_interval(self, &at, &monotonic);
	*time = at - self->collector.started;
	for (enum view_id id = 0; !result && id < VIEWS; id++)
		if (self->open_views[id])
			result = self->core.views[id]->settle(self->open_views[id], *time, last);
	/* Settling can give a view more to do. */
	if (!result && !last)
		result = poll_views(self);
	/* A process that has exited must not keep the run going during its teardown. */
	exited = READ_ACQUIRE(state->exited);
	source->alive = READ_ACQUIRE(state->joined) - exited;
	self->final = last ? at : 0;
	if (!result && last)
		result = drain(self);
	if (!result && last)
		result = calls_collect(&self->core, &self->reporter, at);
	self->collector.results->ledger->lost =
		losses_since(read_losses(&self->core), &self->lost_before);
	if (self->core.coverage)
		self->collector.results->ledger->lost.counts[LOSS_UNPROBED] =
			coverage_missed_us(self->core.coverage, at, last);
	return failure(result, error);
}

static int list_sleepers(struct source *source, struct error *error)
{
	const struct bpf_source *self = self_of(source);

	return failure(sleeps_list(&self->core, self->collector.results->ledger), error);
}

/* Returns how many members were new. */
static int seed_round(struct bpf_source *self, struct error *error)
{
	int seeds = bpf_map__fd(self->core.object->maps.seeds), added = 0;
	/* Beyond half full, a search for a free slot can fail. */
	u32 most = core_process_slots(&self->core) / 2;
	struct vec members = { 0 };
	const struct proc_entry *entry;
	int result = target_scan(self->collector.config->target, NULL, &members, error);

	vec_for_each(entry, &members) {
		int refusal = bpf_map_update_elem(seeds, &entry->pid, &(u8){ 1 }, BPF_NOEXIST);

		added += !refusal;
		if (refusal && refusal != -EEXIST && !result)
			result = failure(refusal, error);
	}
	if (members.count > most)
		result = error_set(error, -E2BIG, "choose a smaller target",
				   "the target has %zu processes, and the limit is %u",
				   members.count, most);
	vec_clear(&members, free);
	if (!result && added)
		result = failure(core_iterate(self->core.object->links.add_seeds), error);
	return result ? result : added;
}

/* Puts the running members in the table, and attaches their user probes. */
static int find_members(struct bpf_source *self, struct error *error)
{
	int result = follow_cgroup(self);

	if (result)
		return failure(result, error);
	for (int round = 0; round < MAX_SEED_ROUNDS; round++) {
		result = seed_round(self, error);
		if (result <= 0)
			break;
	}
	if (result < 0)
		return result;
	return self->core.coverage ? coverage_take_members(self->core.coverage, error) : 0;
}

static int start(struct source *source, u64 *started, struct error *error)
{
	struct bpf_source *self = self_of(source);
	int result = find_members(self, error);
	u64 at;

	if (result)
		return result;
	for (enum view_id id = 0; !result && id < VIEWS; id++)
		if (self->open_views[id] && self->core.views[id]->start)
			result = self->core.views[id]->start(self->open_views[id]);
	if (!result)
		result = views_run(&self->core, PROGRAM_AT_START);
	if (!result)
		result = end_interval(self, &at, started);
	self->reporter.started = self->collector.started;
	if (!result)
		result = poll_views(self);
	if (!result && self->core.coverage)
		result = coverage_start(self->core.coverage, self->collector.started, *started);
	self->lost_before = read_losses(&self->core);
	/* A process that found no room before the start is missing from the whole run. */
	self->lost_before.counts[LOSS_PROCESSES] = 0;
	source->alive = READ_ACQUIRE(self->core.state->joined);
	return failure(result, error);
}

static void close_source(struct source *source)
{
	struct bpf_source *self = self_of(source);

	for (enum view_id id = 0; id < VIEWS; id++)
		if (self->open_views[id])
			self->core.views[id]->close(self->open_views[id]);
	ring_buffer__free(self->ring);
	collector_release(&self->collector);
	core_close(&self->core);
	free(self);
}

static int open_source(const struct config *config, const struct results *results,
		       struct source **source, struct error *error)
{
	struct bpf_source *self = calloc(1, sizeof(*self));
	int result;

	if (!self)
		return error_no_memory(error);
	self->collector =
		(struct collector){ .core = &self->core, .config = config, .results = results };
	result = core_open(&self->core, config, &results->ledger->probes, error);
	if (!result)
		result = failure(collector_init(&self->collector), error);
	if (!result) {
		self->ring = ring_buffer__new(bpf_map__fd(self->core.object->maps.events), on_event,
					      self, NULL);
		result = self->ring ? 0 : failure(-errno, error);
	}
	for (enum view_id id = 0; !result && id < VIEWS; id++)
		if (self->core.views[id] && self->core.views[id]->open)
			result = self->core.views[id]->open(&self->collector, &self->open_views[id],
							    error);
	/* If the kernel refuses a probe, that must be known before any output is overwritten. */
	if (!result && self->core.coverage)
		result = find_members(self, error);
	if (result) {
		close_source(&self->source);
		return result;
	}
	self->reporter = (struct span_reporter){ config, results, self->core.state->lost,
						 .number_object = number_object };
	self->source = (struct source){
		.ops = &bpf_source,
		.hrtimer = self->core.hrtimer,
		.fd = ring_buffer__epoll_fd(self->ring),
	};
	if (self->core.object->rodata->config.locked_down)
		source_caveat(&self->source,
			      "kernel lockdown hides the paths and arguments of execs");
	if (self->core.object->rodata->config.locked_down && config->target->cgroup_path.depth)
		source_caveat(&self->source,
			      "if the cgroup is made again, its first milliseconds are missed");
	if (self->core.why_no_requests)
		source_caveat(&self->source, "requests are not measured: %s",
			      self->core.why_no_requests);
	results->ledger->traced = true;
	results->ledger->has_usage = true;
	results->ledger->has_reasons = true;
	results->ledger->has_placements = true;
	results->ledger->has_traffic = !access("/proc/self/io", F_OK);
	results->ledger->has_requests = self->core.object->rodata->config.sockets;
	results->ledger->has_quotas = self->core.has_quotas;
	results->ledger->has_steal = self->core.has_steal;
	results->ledger->clock_has_steal = self->core.clock_has_steal;
	results->ledger->clock_lacks_irqs = self->core.clock_lacks_irqs;
	results->ledger->has_hrtimer = self->core.hrtimer;
	*source = &self->source;
	return 0;
}

const struct source_ops bpf_source = {
	.name = "bpf",
	.title = "BPF",
	.open = open_source,
	.start = start,
	.poll = poll_source,
	.snapshot = snapshot,
	.list_sleepers = list_sleepers,
	.close = close_source,
};
