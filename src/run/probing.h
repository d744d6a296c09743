/* SPDX-License-Identifier: MIT */
/* What a run learns about its user probes: which files the target loads, and what they cost it. */
#ifndef RUN_PROBING_H
#define RUN_PROBING_H

#include "source/event.h"
#include "records/record.h"

/* Sets `loaded` for each probed file that a member has hit a probe in, or has mapped now. */
void probing_note_loads(struct ledger *ledger, int proc);

/* What the probes have cost the target; null if there are none in user space. */
struct value probing_cost(const struct ledger *ledger, enum span_scope scope);

/* Says so if a probe may be what killed the process of this event. */
void probing_explain_exit(const struct probe_plan *plan, const struct event *event);

/* At the end, names the files that no member loaded. */
void probing_report_unloaded(const struct probe_plan *plan);

#endif
