// SPDX-License-Identifier: MIT
#include "views/request_notes.h"

#include "records/labels.h"
#include "util/duration.h"
#include "util/text.h"

#define IDLE_NAMED 3 /* idle listeners; the rest are only counted */
#define MANY_UNANSWERED 10

/* A sentence in the making. */
struct clauses {
	char text[512];
	const char *separator; /* to go before the next clause */
};

PRINTF_LIKE(2, 3) static void add_clause(struct clauses *clauses, const char *format, ...)
{
	size_t used = strlen(clauses->text);
	char clause[2 * ENDPOINT_LABEL_SIZE];
	va_list args;

	va_start(args, format);
	text_vformat(clause, sizeof(clause), format, args);
	va_end(args);
	text_format(clauses->text + used, sizeof(clauses->text) - used, "%s%s",
		    used ? clauses->separator : "", clause);
	clauses->separator = ", ";
}

/* Adds "3 @noun" with a plural ending and then @rest, unless the field is 0 or missing. */
static void add_count(struct clauses *clauses, const struct record *record, enum field_id field,
		      const char *noun, const char *rest)
{
	u64 count = record_find(record, field)->number;

	if (count)
		add_clause(clauses, "%llu%s%s%s %s", count, *noun ? " " : "", noun,
			   *noun && count > 1 ? "s" : "", rest);
}

static void add_length(struct clauses *clauses, const struct record *record, enum field_id field,
		       const char *name)
{
	char length[DURATION_SIZE];

	if (record_has(record, field))
		add_clause(clauses, "%s %s", name,
			   duration_format(length, record_number(record, field)));
}

static void add_turns(struct clauses *line, const char *name, const struct record *sum, u64 span_ns)
{
	char rate[DURATION_SIZE];

	add_clause(line, "%s %s", name,
		   rate_format(rate, rate_of(record_number(sum, F_count), span_ns)));
	add_length(line, sum, F_mean_ns, "mean");
	if (record_is(sum, T_request))
		add_length(line, sum, F_p99_ns, "P99");
	add_count(line, sum, F_open, "", "open");
	add_count(line, sum, F_dropped, "", "dropped");
	add_count(line, sum, F_unanswered, "", "unanswered");
	line->separator = "; ";
}

void say_interval(const struct presenter_context *context, const struct record *requests,
		  const struct record *calls, u64 span_ns)
{
	struct clauses line = { 0 };

	if (requests)
		add_turns(&line, "Requests", requests, span_ns);
	if (calls)
		add_turns(&line, requests ? "calls" : "Calls", calls, span_ns);
	if (*line.text)
		put_remark(context, "%s", line.text);
}

/* Connects are slow if each takes a millisecond, and together a tenth of what the calls take. */
static void add_slow_connects(struct clauses *faults, const struct record *peer)
{
	u64 connects = record_number(peer, F_connects), ns = record_number(peer, F_connect_ns);
	char length[DURATION_SIZE];

	if (connects && ns / connects >= NS_PER_MS && ns >= record_number(peer, F_total_ns) / 10)
		add_clause(faults, "%llu connect%s took %s%s", connects, connects > 1 ? "s" : "",
			   duration_format(length, ns / connects),
			   connects > 1 ? " on average" : "");
}

static void add_faults(struct clauses *faults, const struct record *record)
{
	const char *turn = record_is(record, T_peer) ? "call" : "request";
	u64 open_ns = record_number(record, F_open_max_ns);
	char length[DURATION_SIZE];

	add_count(faults, record, F_dropped, "connection", "dropped by a full accept queue");
	add_count(faults, record, F_unanswered, turn, "unanswered");
	add_count(faults, record, F_retransmits, "segment", "retransmitted");
	if (record_is(record, T_peer))
		add_slow_connects(faults, record);
	/* The distribution has only the turns that ended, so it would hide a longer one. */
	if (record_number(record, F_open) && open_ns > record_number(record, F_max_ns))
		add_clause(faults, "a %s still open after %s", turn,
			   duration_format(length, open_ns));
}

/* What the turns are if they are plainly not questions with prompt answers, or else NULL. */
static const char *other_meaning(const struct record *record)
{
	u64 count = record_number(record, F_count), total_ns = record_number(record, F_total_ns);
	u64 transfer_ns = record_number(record, F_transfer_ns);
	u64 unanswered = record_number(record, F_unanswered);
	u64 connections =
		record_number(record, record_is(record, T_peer) ? F_connects : F_connections);

	if (record_number(record, F_upload_ns) > total_ns / 2)
		return "most of the time passed while the client was still sending, "
		       "as in an upload or on an idle HTTP/2 connection";
	if (transfer_ns > total_ns && transfer_ns / max_u64(count, 1) >= NS_PER_MS)
		return "the times end at a reply's first byte, and the rest took longer, "
		       "as in a download or a stream";
	if (unanswered >= MANY_UNANSWERED && unanswered > count &&
	    unanswered / MANY_UNANSWERED >= connections)
		return "most messages got no answer, so they may be one-way, as logs and metrics are";
	return NULL;
}

void say_notes(const struct presenter_context *context, enum type_id id,
	       const struct record *record)
{
	const char *meaning = other_meaning(record);
	char label[ENDPOINT_LABEL_SIZE];
	struct clauses faults = { 0 };

	endpoint_label(label, record);
	add_faults(&faults, record);
	if (*faults.text)
		put_sentence(context, id, "%s: %s.", label, faults.text);
	if (meaning)
		put_sentence(context, id, "%s: %s.", label, meaning);
}

bool listener_is_idle(const struct record *request)
{
	return !record_number(request, F_count) && !record_number(request, F_open) &&
	       !record_number(request, F_unanswered) && !record_number(request, F_dropped);
}

void say_idle_listeners(const struct presenter_context *context, const struct record *requests,
			size_t count)
{
	char label[ENDPOINT_LABEL_SIZE];
	struct clauses names = { 0 };
	size_t idle = 0;

	for (size_t i = 0; i < count; i++)
		if (listener_is_idle(&requests[i]) && idle++ < IDLE_NAMED)
			add_clause(&names, "%s", address_label(label, &requests[i]));
	if (idle > IDLE_NAMED)
		add_clause(&names, "or %zu more", idle - IDLE_NAMED);
	if (idle)
		put_remark(context, "No requests came to %s.", names.text);
}
