/* SPDX-License-Identifier: MIT */
/*
 * What several views share: groups of fields and columns, and helpers for their text. Each fill_*()
 * function fills one group of fields.
 */
#pragma once

#include "records/latency.h"
#include "records/view.h"
#include "stats/syscall_name.h"

// clang-format off
#define WHO_FIELDS PROCESS_FIELDS(F_pid, F_proc_id, F_comm, ROLE_MEMBER)
#define OWNER_FIELDS WHO_FIELDS, KEY_FIELD(F_tid), { F_thread_comm, FIELD_TEXT }
#define KIND_FIELDS NAME_FIELD(F_reason), NAME_FIELD(F_syscall)
#define SLEEP_FIELDS SUM_FIELD(F_sleep_ns), SUM_FIELD(F_count), SUM_FIELD(F_idle_ns), SUM_FIELD(F_peer_ns)
#define GROUP_FIELD { F_group, FIELD_TEXT }
#define COMM_LABEL { "comm", F_comm, LABEL_COMM }

#define LATENCY_RULES(flags) \
	{ F_mean_ns, RULE_BAD | RULE_PER_CALL | (flags) }, { F_p99_ns, RULE_BAD | RULE_PER_CALL | (flags) }

#define FIGURE_FIELDS \
	SUM_FIELD(F_oncpu_ns), SUM_FIELD(F_run_ns), SUM_FIELD(F_wait_ns), SUM_FIELD(F_hrtimer_ns), \
	SUM_FIELD(F_irq_ns), SUM_FIELD(F_softirq_ns), SUM_FIELD(F_hrtimer_count), \
	SUM_FIELD(F_switches), SUM_FIELD(F_preemptions)

#define OUTCOME_FIELDS { F_status, FIELD_NUMBER }, { F_signal, FIELD_NUMBER }

#define PROCESS_COLUMNS { "PID", F_pid, COLUMN_ID }, { "COMM", F_comm, COLUMN_NAME }
#define THREAD_COLUMNS \
	{ "PID", F_pid, COLUMN_ID }, { "TID", F_tid, COLUMN_ID }, { "THREAD", F_thread_comm, COLUMN_NAME }

#define INTERRUPT_COLUMNS \
	{ "HRTIMER", F_hrtimer_ns, COLUMN_TIME }, { "IRQ", F_irq_ns, COLUMN_TIME }, \
	{ "SOFTIRQ", F_softirq_ns, COLUMN_TIME }

#define TIME_COLUMNS \
	{ "ONCPU", F_oncpu_ns, COLUMN_TIME }, { "RUN", F_run_ns, COLUMN_TIME }, \
	{ "WAIT", F_wait_ns, COLUMN_TIME }, INTERRUPT_COLUMNS
// clang-format on

/*
 * @process is NULL for the overflow row. If @comm is NULL, the process's current name is used. This
 * also fills the `group` of a record that has one.
 */
void fill_who(struct record *record, const struct process *process, const char *comm);
void fill_figures(struct record *record, const struct cpu_counters *counters,
		  const struct ledger *ledger);
/* The thread's fields are absent unless threads have rows. */
void fill_owner(struct record *record, const struct view_context *context,
		const struct aggregate_key *key);
/* @kind is a sleep's. The record borrows the name in @call. */
void fill_kind(struct record *record, u32 kind, struct syscall_name *call);
/* @sums are those of enum sleep_sum. */
void fill_sleeps(struct record *record, const u64 *sums, const struct ledger *ledger);

/* Storage for the value of sleeps_by_reason(). It must last as long as the record. */
struct sleep_room {
	const char *reasons[SLEEP_REASONS];
	u64 ns[SLEEP_REASONS];
};

/* The value of a `sleeps` field: those of @ns that are not 0, and whose reason is known. */
struct value sleeps_by_reason(const u64 ns[SLEEP_REASONS], struct sleep_room *room);

void fill_outcome(struct record *record, int wait_status);

/* Storage for the buckets of fill_distribution(). It must last as long as the record. */
struct bucket_room {
	struct bucket buckets[MAX_BUCKETS];
	struct bucket linear[MAX_BUCKETS];
};

void fill_distribution(struct record *record, const struct distribution *distribution,
		       struct linear_scale scale, struct bucket_room *room);

/* Sets three fields to the count, the sum and the greatest of @lengths. @count may be F_NONE. */
void fill_lengths(struct record *record, enum field_id count, enum field_id sum, enum field_id max,
		  const struct distribution *lengths);

/* Whether over half of a record's `total_ns` is its `overhead_ns`, the cost of probes. */
bool is_mostly_overhead(const struct record *record);

#define OVERHEAD_NOTE "* Mostly the probes' own cost."

/* A system call's name, after its ABI if that is not the usual one. */
void syscall_note(const struct record *record, char out[NOTE_SIZE]);

/* Splits NUL-terminated @args into a list value, which is valid until the next call. */
struct value split_args(const char *args, size_t size);

#define ERRNO_NAME_SIZE 24

/* "ENOENT", or "errno_N" for one that has no name. Returns @out. */
const char *errno_name(char out[ERRNO_NAME_SIZE], u32 number);

/* Writes how a process ended: "0", "SIGKILL", "?" if that is unknown, or "" if it has not. */
void outcome_note(const struct record *record, char out[NOTE_SIZE]);
