// SPDX-License-Identifier: MIT
/* Polls /proc to find the members, and the CPU and wait time that each has had. */
#include "procfs/source.h"

#include <unistd.h>

#include "procfs/sample.h"
#include "target/target.h"
#include "util/duration.h"

#define LEAST_POLL_NS (100 * NS_PER_MS)
/* On a machine with many processes, the pause after a poll is this many times its length. */
#define IDLE_RATIO 20

struct proc_source {
	struct source source;
	const struct config *config;
	const struct results *results;
	struct map members; /* of struct sampled, by PID */
	struct vec leavers; /* of struct process: former members that have not ended */
	u64 started;	    /* 0 before the start */
	u64 polled_tick;    /* when the previous poll began, in clock ticks like a birth time */
};

static struct proc_source *self_of(struct source *source)
{
	return container_of(source, struct proc_source, source);
}

static struct process *process_of(const struct proc_source *self, const struct proc_entry *entry)
{
	return process_find_or_add(
		&self->results->ledger->processes,
		(struct identity){ entry->birth, (u32)entry->pid, (u32)entry->pid });
}

static int add_member(struct proc_source *self, const struct proc_entry *entry, u64 time)
{
	struct process *process = process_of(self, entry);
	int proc = self->config->target->proc;
	struct proc_entry parent;
	struct sampled *sampled;

	if (process && process->life == LIFE_ENDED) /* it has ended since the scan listed it */
		return 0;
	sampled = calloc(1, sizeof(*sampled));
	if (!sampled || !process || map_put(&self->members, (u64)entry->pid, 0, sampled)) {
		free(sampled);
		return -ENOMEM;
	}
	*sampled = (struct sampled){ .process = process,
				     .by_thread = self->config->threads,
				     .listed = true };
	process->comm = entry->comm;
	if (!proc_read(proc, entry->ppid, entry->ppid, &parent))
		process->parent = process_of(self, &parent);
	if (process_join(&self->results->ledger->processes, process, time))
		return -ENOMEM;
	/* A process born since the last poll is counted in full, and an older one from now. */
	return sample(sampled, proc, self->results->ledger, time,
		      self->started && entry->birth >= self->polled_tick);
}

/* Samples a member. Returns 1 if it has ended or left, else 0, or -ENOMEM. */
static int update(struct proc_source *self, struct sampled *sampled, u64 time)
{
	struct process *process = sampled->process;
	int proc = self->config->target->proc, pid = (int)process->who.pid;
	struct event event = { EVENT_ENDED, time, process };
	struct proc_entry entry;
	bool there = !proc_read(proc, pid, pid, &entry) && entry.birth == process->who.birth;

	if (there && entry.alive && !sampled->listed) {
		process_leave(process, time);
		return vec_push(&self->leavers, process) ? -ENOMEM : 1;
	}
	if (there) {
		process->comm = entry.comm;
		if (sample(sampled, proc, self->results->ledger, time, true))
			return -ENOMEM;
		if (entry.alive)
			return 0;
	}
	/* The kernel shows a zombie's status to its owner, and 0 to anyone else. */
	process_exit(process,
		     there && proc_may_inspect(proc, pid) ? entry.wait_status : STATUS_UNKNOWN);
	process_leave(process, time);
	results_deliver(self->results, &event);
	return 1;
}

static void end_leavers(struct proc_source *self, u64 time)
{
	struct process *process;
	size_t count = 0;

	vec_for_each(process, &self->leavers) {
		int pid = (int)process->who.pid;
		struct proc_entry entry;

		if (process->window.until == WINDOW_OPEN) /* it has rejoined */
			continue;
		if (!proc_read(self->config->target->proc, pid, pid, &entry) &&
		    entry.birth == process->who.birth)
			self->leavers.items[count++] = process;
		else
			results_deliver(self->results,
					&(struct event){ EVENT_ENDED, time, process });
	}
	self->leavers.count = count;
}

static int update_all(struct proc_source *self, const struct vec *entries, u64 time)
{
	const struct proc_entry *entry;
	struct vec over = { 0 };
	struct sampled *sampled;
	int result = 0;

	map_for_each(sampled, &self->members)
		sampled->listed = false;
	vec_for_each(entry, entries) {
		sampled = map_get(&self->members, (u64)entry->pid, 0);
		if (sampled)
			sampled->listed = true;
	}
	map_for_each(sampled, &self->members) {
		int verdict = update(self, sampled, time);

		if (verdict < 0 || (verdict && vec_push(&over, sampled)))
			result = -ENOMEM;
	}
	vec_for_each(sampled, &over)
		map_remove(&self->members, sampled->process->who.pid, 0);
	vec_clear(&over, sampled_free);
	vec_for_each(entry, entries) {
		if (!result && !map_get(&self->members, (u64)entry->pid, 0))
			result = add_member(self, entry, time);
	}
	end_leavers(self, time);
	return result;
}

static int snapshot(struct source *source, bool last, u64 *time, struct error *error)
{
	struct proc_source *self = self_of(source);
	u64 tick = clock_ns(CLOCK_BOOTTIME) / (NS_PER_S / (u64)sysconf(_SC_CLK_TCK));
	u64 began = clock_ns(CLOCK_MONOTONIC);
	struct vec entries = { 0 };
	int result = target_scan(self->config->target, &self->members, &entries, error);
	u64 now = clock_ns(CLOCK_MONOTONIC);

	*time = self->started ? now - self->started : 0;
	if (!result && update_all(self, &entries, *time))
		result = error_no_memory(error);
	vec_clear(&entries, free);
	if (!self->started)
		self->started = now;
	self->polled_tick = tick;
	self->source.alive = self->members.count;
	self->source.poll_ns =
		max_u64(LEAST_POLL_NS, IDLE_RATIO * (clock_ns(CLOCK_MONOTONIC) - began));
	return result;
}

static int poll_source(struct source *source, struct error *error)
{
	return snapshot(source, false, &(u64){ 0 }, error);
}

static int list_sleepers(struct source *source, struct error *error)
{
	const struct proc_source *self = self_of(source);
	const struct sampled *sampled;

	map_for_each(sampled, &self->members) {
		if (sampled_list_sleepers(sampled, self->results->ledger))
			return error_no_memory(error);
	}
	return 0;
}

static int start(struct source *source, u64 *started, struct error *error)
{
	struct proc_source *self = self_of(source);
	const struct target *target = self->config->target;
	struct proc_entry command;
	int result = poll_source(source, error);

	*started = self->started;
	if (result || !target->command.pid ||
	    proc_read(target->proc, target->command.pid, target->command.pid, &command))
		return result;
	self->polled_tick = command.birth + 1; /* what it used as the launcher does not count */
	result = add_member(self, &command, 0);
	self->polled_tick = command.birth;
	return result ? error_no_memory(error) : 0;
}

static void close_source(struct source *source)
{
	struct proc_source *self = self_of(source);

	map_clear(&self->members, sampled_free);
	vec_clear(&self->leavers, NULL);
	free(self);
}

static int open_source(const struct config *config, const struct results *results,
		       struct source **source, struct error *error)
{
	const char *asked = config->args    ? "args" :
			    config->failed  ? "failed, which the stap format implies," :
			    config->hrtimer ? "hrtimer" :
					      config_option_for(config, NEEDS_TRACER);
	struct proc_source *self;

	if (config->needs & NEEDS_STACKS || config->downstream)
		return error_set(error, -ENOTSUP, "run it as root on BPF, or leave that out",
				 "--%s needs more than /proc shows",
				 config->downstream ? "downstream" :
						      config_option_for(config, NEEDS_STACKS));
	if (asked)
		return error_set(error, -ENOTSUP,
				 "run it as root on BPF or ftrace, or leave that out",
				 "--%s needs more than /proc shows", asked);
	if (faccessat(config->target->proc, "self/schedstat", R_OK, 0))
		return error_set(error, -ENOTSUP, "use a kernel built with CONFIG_SCHED_INFO",
				 "/proc has no schedstat files");
	self = calloc(1, sizeof(*self));
	if (!self)
		return error_no_memory(error);
	self->config = config;
	self->results = results;
	self->source = (struct source){ &proc_source, NULL, -1, LEAST_POLL_NS };
	source_caveat(&self->source,
		      "polling gives on-CPU, wait and sleep time only, and misses short-lived "
		      "processes; for the rest, run as root on BPF or ftrace");
	results->ledger->has_usage = true;
	*source = &self->source;
	return 0;
}

const struct source_ops proc_source = {
	.name = "proc",
	.title = "/proc",
	.open = open_source,
	.start = start,
	.poll = poll_source,
	.snapshot = snapshot,
	.list_sleepers = list_sleepers,
	.close = close_source,
};
