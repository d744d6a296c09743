// SPDX-License-Identifier: MIT
#include "records/stall.h"

#include "records/labels.h"
#include "util/text.h"

#define NAME_LENGTH 120

struct stall_part stall_largest_part(const struct record *stall)
{
	u64 ns[CALL_PARTS], all_ns = 0;
	enum call_part largest;

	call_parts_of(stall, ns);
	largest = largest_call_part(ns);
	for (enum call_part part = 0; part < CALL_PARTS; part++)
		all_ns += ns[part];
	return (struct stall_part){ largest, percent_of(ns[largest], all_ns) };
}

/* Appends @before and the text of @field, if that is set. */
static void add_detail(char out[STALL_DETAILS_SIZE], const char *before, const struct record *stall,
		       enum field_id field)
{
	char name[NAME_LENGTH + 1];
	size_t used = strlen(out);

	if (record_has(stall, field))
		text_format(out + used, STALL_DETAILS_SIZE - used, "%s%s", before,
			    shorten_function(name, NAME_LENGTH, record_text(stall, field)));
}

char *stall_details(char out[STALL_DETAILS_SIZE], const struct record *stall)
{
	enum call_part part = stall_largest_part(stall).part;
	bool sleeps = part >= CALL_PART_ASLEEP && part != CALL_PART_PEER;

	text_format(out, STALL_DETAILS_SIZE, "%s%s%s", sleeps ? "asleep" : "",
		    sleeps && part != CALL_PART_ASLEEP ? " " : "", call_part_specs[part].phrase);
	if (part == CALL_PART_PEER)
		add_detail(out, " at ", stall, F_peer_address);
	if (sleeps)
		add_detail(out, ", in ", stall, F_syscall);
	if (sleeps && record_has(stall, F_wchan) && part != call_part_named("lock"))
		add_detail(out, ", at ", stall, F_wchan);
	add_detail(out, part == CALL_PART_RUNNING ? " in the function " : ", under the function ",
		   stall, F_caller);
	return out;
}
