/* SPDX-License-Identifier: MIT */
/* Runs of fields that several record types have. Each function fills its run, from @values on. */
#ifndef VIEWS_FIELDS_H
#define VIEWS_FIELDS_H

#include "model/view.h"

// clang-format off
#define WHO_COUNT 3
#define WHO_FIELDS { "pid", FIELD_NUMBER }, { "proc_id", FIELD_NUMBER }, { "comm", FIELD_TEXT }

#define FIGURE_COUNT 9
#define FIGURE_FIELDS \
	{ "oncpu_ns", FIELD_NUMBER }, { "run_ns", FIELD_NUMBER }, { "wait_ns", FIELD_NUMBER }, \
	{ "hrtimer_ns", FIELD_NUMBER }, { "irq_ns", FIELD_NUMBER }, { "softirq_ns", FIELD_NUMBER }, \
	{ "hrtimer_count", FIELD_NUMBER }, { "switches", FIELD_NUMBER }, \
	{ "preemptions", FIELD_NUMBER }

#define OUTCOME_COUNT 2
#define OUTCOME_FIELDS { "status", FIELD_NUMBER }, { "signal", FIELD_NUMBER }

#define INTERRUPT_COLUMNS \
	{ "HRTIMER", "hrtimer_ns", COLUMN_TIME }, { "IRQ", "irq_ns", COLUMN_TIME }, \
	{ "SOFTIRQ", "softirq_ns", COLUMN_TIME }

#define TIME_COLUMNS \
	{ "ONCPU", "oncpu_ns", COLUMN_TIME }, { "RUN", "run_ns", COLUMN_TIME }, \
	{ "WAIT", "wait_ns", COLUMN_TIME }, INTERRUPT_COLUMNS
// clang-format on

/* @process is NULL for the overflow row. @comm is NULL for the process's present name. */
void fill_who(struct value *values, const struct process *process, const char *comm);
void fill_figures(struct value *values, const struct cpu_counters *counters, unsigned int measured);
void fill_outcome(struct value *values, int wait_status);

/* "0", "SIGKILL", "?" for an end of unknown kind, or "" if the record shows none. */
void outcome_note(const struct record *record, char out[NOTE_SIZE]);

#endif
