/* SPDX-License-Identifier: MIT */
/*
 * An identifier for each name of a field and of a record type, so that the compiler checks them:
 * the field `wait_ns` is F_wait_ns, and the type `sleep` is T_sleep. The ids are never saved.
 */
#pragma once

// clang-format off
/* A field's name ends in its unit, if it has one. */
#define FIELD_NAMES(X) \
	X(abandoned) X(abandoned_at) X(abandoned_max_ns) X(abandoned_ns) X(abi) X(activity_ns) \
	X(address) X(after) X(amount) X(argv) X(argv_truncated) X(asleep) X(available_bytes) \
	X(awaits_turn) X(backend) X(backlog) X(backlog_max) X(before) X(buckets) X(busiest_ns) \
	X(busy_ns) X(by_comm) X(by_context) X(by_group) X(by_id) X(by_ns) X(by_pid) X(by_tid) \
	X(caller) X(calls) X(caption) X(cause) X(cgroup) X(child) X(child_id) X(cold_count) \
	X(cold_ns) X(comm) X(complete) X(completed) X(connect_ns) X(connections) X(connects) \
	X(count) X(counts) X(cpu) X(cpus) X(cut_off) X(depth) X(disk) X(disks_busy_ns) \
	X(downstream) X(dropped) X(ends_at) X(errno) X(errnos) X(errors) X(excerpt) X(failed) \
	X(fault) X(figure) X(figures) X(file) X(finished) X(folded) X(for_ns) X(frames) X(from) \
	X(gc) X(generation) X(group) X(held_ns) X(hist) X(histogram) X(hits) X(holder_comm) \
	X(holder_ns) X(holder_pid) X(host) X(hrtimer_count) X(hrtimer_ns) X(hrtimer_source) \
	X(idle) X(idle_ns) X(in_kernel) X(in_request) X(in_request_ns) X(index) X(interrupt_ns) \
	X(interrupts) X(interval_ns) X(intervals) X(io) X(irq_ns) X(irq_time_accounting) X(judged) \
	X(kernel) X(kernel_frames) X(kind) X(label) X(labels) X(last_pid) X(least_ns) \
	X(linear_buckets) X(loaded) X(lock) X(loop_count) X(loop_ns) X(lost) X(low_priority_ns) \
	X(major_faults) X(matched) X(max_ns) X(mean_ns) X(memory) X(memory_bytes) X(mention) \
	X(min_ns) X(minor_faults) X(most_ns) X(name) X(netns) X(next) X(ns) X(object) X(offcpu_ns) \
	X(oncpu_ns) X(open) X(open_max_ns) X(open_ns) X(options) X(other) X(outcome) \
	X(overhead_ns) X(own_ns) X(p50_ns) X(p90_ns) X(p999_ns) X(p99_ns) X(parent_id) X(parked) \
	X(path) X(pause_ns) X(peer) X(peer_address) X(peer_comm) X(peer_ns) X(peer_pid) X(peers) \
	X(per) X(per_request_ns) X(pid) X(poll) X(ppid) X(preemptions) X(probe) X(probe_cost_ns) \
	X(proc_id) X(processes) X(protocol) X(queued) X(queued_ns) X(rank) X(rate) X(read_bytes) \
	X(reason) X(reclaim) X(reclaim_ns) X(reclaimed) X(refaults) X(request_ns) X(requests) \
	X(resource) X(restarts) X(retransmits) X(return_probe) X(rss_bytes) X(run_ns) X(running) \
	X(runs) X(runtime) X(runtime_known) X(runtime_version) X(samples) X(scaled) X(schema) \
	X(self_ns) X(set) X(setting) X(side) X(signal) X(significant) X(sleep_ns) X(sleeps) \
	X(slow) X(slow_args) X(softirq_ns) X(span_ns) X(stack) X(stack_id) X(stack_ids) \
	X(stages_ns) X(start_ns) X(started) X(state) X(status) X(stdev_ns) X(steal) X(steal_ns) \
	X(steps) X(stopped) X(subject) X(switches) X(symbol) X(syscall) X(system) X(system_ns) \
	X(tail_calls) X(target) X(target_args) X(target_kind) X(target_quoted) X(text) X(thread) \
	X(thread_comm) X(thread_ns) X(threads) X(throttled) X(throttled_ns) X(tid) X(time_ns) \
	X(timer) X(times_ns) X(to) X(top) X(total_ns) X(traffic) X(transfer_max_ns) X(transfer_ns) \
	X(unanswered) X(unanswered_ns) X(uninterruptible) X(unit) X(unmeasured) X(unseen_ns) \
	X(untimed) X(untimed_reason) X(upload_ns) X(user) X(user_ns) X(usual_ns) X(value) \
	X(version) X(views) X(wait_max_ns) X(wait_ns) X(waited_ns) X(waiting) X(wall_ns) X(wchan) \
	X(weight_ns) X(which) X(worse) X(write_bytes)

/* A presenter's rows reach only its own view's tables, so views share row, remark and footnote. */
#define TYPE_NAMES(X) \
	X(asleep) X(blame) X(blocked) X(budget) X(budget_row) X(call) X(call_budget) X(call_sums) \
	X(chain) X(change) X(clue) X(command) X(comparison) X(count) X(cpu) X(end) X(exec) X(exit) \
	X(finding) X(footnote) X(frames) X(func) X(gc) X(goroutines) X(group) X(interval) X(job) \
	X(limit) X(lock_holder) X(machine) X(open_syscall) X(peer) X(process) X(process_syscall) \
	X(remark) X(request) X(request_budget) X(row) X(run) X(samples) X(series) X(sleep) X(slow) \
	X(slowest) X(spawn) X(spawn_count) X(stack) X(stage) X(stall) X(start) X(syscall) X(tree) \
	X(wait) X(wakeup) X(warning)

#define AS_FIELD_ID(name) F_##name,
#define AS_TYPE_ID(name) T_##name,

enum field_id { F_NONE, FIELD_NAMES(AS_FIELD_ID) FIELD_IDS };
enum type_id { T_NONE, TYPE_NAMES(AS_TYPE_ID) TYPE_IDS };
// clang-format on

extern const char *const field_names[FIELD_IDS];
extern const char *const type_names[TYPE_IDS];

/* The ids of names that come as text. An unknown name gives F_NONE or T_NONE. */
enum field_id field_named(const char *name);
enum type_id type_named(const char *name);
