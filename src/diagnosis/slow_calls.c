// SPDX-License-Identifier: MIT
#include "diagnosis/slow_calls.h"

#include "records/labels.h"
#include "util/text.h"

/* A name has two `call_budget` records: first that of its slow calls, and then that of the rest. */
void slow_names_add(struct slow_names *names, const struct record *record)
{
	struct slow_calls slow = names->latest;
	u64 calls = record_number(record, F_calls), total_ns = record_number(record, F_total_ns);
	u64 other_ns[CALL_PARTS];

	if (record_number(record, F_slow)) {
		names->latest = (struct slow_calls){ .count = calls, .total_ns = total_ns };
		/* An upload is the client's time, and can be idle time between two requests. */
		if (!call_parts_of(record, names->latest.part_ns) ||
		    record_number(record, F_upload_ns) > total_ns / 10)
			names->latest.count = 0;
		return;
	}
	if (!slow.count || !call_parts_of(record, other_ns))
		return;
	for (enum call_part part = 0; part < CALL_PARTS; part++) {
		slow.part_ns[part] =
			sat_sub(slow.part_ns[part], mul_div(other_ns[part], slow.count, calls));
		slow.extra_ns += slow.part_ns[part];
	}
	if (call_is_turn(record))
		text_format(slow.name, sizeof(slow.name), "%s", record_text(record, F_address));
	else
		shorten_function(slow.name, FUNCTION_LENGTH, record_text(record, F_name));
	slow.are_requests = !strcmp(record_text(record, F_kind), "request");
	slow.are_to_peer = !strcmp(record_text(record, F_kind), "call");
	slow.are_chains = !strcmp(record_text(record, F_kind), "chain");
	slow.are_syscalls = !strcmp(record_text(record, F_kind), "syscall");
	slow.other_count = calls;
	slow.other_ns = total_ns;
	/* A slow call outside the requests, such as a wait for a job, holds up no client. */
	if (slow.are_to_peer && names->worst.are_requests)
		return;
	if (slow.extra_ns > names->worst.extra_ns ||
	    (slow.extra_ns && slow.are_requests && names->worst.are_to_peer))
		names->worst = slow;
}
