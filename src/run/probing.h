/* SPDX-License-Identifier: MIT */
/* What a run learns about its user probes: which files the target loads, and what they cost it. */
#pragma once

#include "records/record.h"
#include "source/source.h"

/* The functions that return an int give 0 or -ENOMEM. */

/*
 * Notes each probed file in which a member has hit a probe, or that a new member has mapped. Warns
 * of a new member that runs another version of one.
 */
int probing_note_loads(const struct config *config, struct ledger *ledger);

/* At the end of the run: the calls that began and were never seen to end become untimed calls. */
int probing_give_up_calls(const struct probe_plan *plan, struct ledger *ledger);

/* What the probes have cost the target. It is null if there are none in user space. */
struct value probing_cost(const struct probe_plan *plan, const struct ledger *ledger, bool total);

/* Says so if a probe may be what killed the process of this event. */
void probing_explain_exit(const struct probe_plan *plan, const struct event *event);

/* At the end, names the files that no member loaded. */
void probing_report_unloaded(const struct probe_plan *plan, const struct ledger *ledger);
