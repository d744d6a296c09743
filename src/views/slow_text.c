// SPDX-License-Identifier: MIT
#include "views/slow_text.h"

#include "records/framing.h"
#include "records/labels.h"
#include "records/slow.h"
#include "util/duration.h"
#include "util/text.h"
#include "views/fields.h"

#define NAME_LENGTH 60
#define ROW_NAME_LENGTH 26
#define WIDE_LENGTH 400
#define SLIGHT_PARTS 100 /* a part of at most 1 / this of a call is not mentioned */
#define TOP_PARTS 2	 /* the list of the slowest and the table's pairs each get --top / this */

static void say_time(FILE *line, const char *before, u64 ns)
{
	char length[DURATION_SIZE];

	fprintf(line, "%s%s", before, duration_format(length, ns));
}

/* A holder or a waker may account for only a part of @ns. Then this says ", 8ms of it". */
static void say_if_part(const struct record *record, enum field_id field, u64 ns, FILE *line)
{
	if (!record_has(record, field) || record_number(record, field) >= ns - ns / 10)
		return;
	say_time(line, ", ", record_number(record, field));
	fputs(" of it", line);
}

/* " (pread64 /srv/big.iso), woken by an interrupt", or as much of that as is known. */
static void say_waker(const struct record *record, FILE *line)
{
	const char *call = record_get(record, F_syscall)->text;
	const char *object = record_get(record, F_object)->text;
	char waker[WAKER_SIZE];

	if (text_same(call, record_text(record, F_name)))
		call = NULL;
	if (call || object || record_has(record, F_by_context))
		say_if_part(record, F_by_ns, record_number(record, F_sleep_ns), line);
	if (call || object)
		fprintf(line, " (%s%s%s)", call ? call : "", call && object ? " " : "",
			object ? object : "");
	if (record_has(record, F_by_context))
		fprintf(line, ", woken by %s", waker_label(waker, record));
}

/* " waiting for 10.0.0.7:5432", or with several peers " waiting for A (8ms) and B (2ms)". */
static void say_peers(const struct value *peers, FILE *line)
{
	for (size_t i = 0; i < peers->number; i++) {
		const char *joint = i + 1 < peers->number ? ", " : " and ";

		fprintf(line, "%s%s", i ? joint : " waiting for ", peers->texts[i]);
		if (peers->number == 1)
			return;
		say_time(line, " (", peers->counts[i]);
		fputc(')', line);
	}
}

static void say_budget(const struct record *record, const u64 ns[CALL_PARTS], FILE *line)
{
	u64 least_ns = record_number(record, F_total_ns) / SLIGHT_PARTS;
	const char *joint = ", slept ";

	say_time(line, ns[CALL_PART_QUEUED] > least_ns ? ", ran " : ": ran ",
		 ns[CALL_PART_RUNNING]);
	if (ns[CALL_PART_INTERRUPTS] > least_ns)
		say_time(line, ", interrupted ", ns[CALL_PART_INTERRUPTS]);
	if (ns[CALL_PART_WAITING] > least_ns)
		say_time(line, ", waited ", ns[CALL_PART_WAITING]);
	if (ns[CALL_PART_WAITING] > least_ns && record_has(record, F_holder_comm)) {
		say_if_part(record, F_holder_ns, ns[CALL_PART_WAITING], line);
		fprintf(line, record_has(record, F_holder_pid) ? " behind %s[%llu]" : " behind %s",
			record_text(record, F_holder_comm), record_number(record, F_holder_pid));
	}
	if (ns[CALL_PART_THROTTLED] > least_ns)
		say_time(line, ", throttled ", ns[CALL_PART_THROTTLED]);
	for (int part = CALL_PART_ASLEEP; part < CALL_PARTS; part++) {
		if (ns[part] <= least_ns)
			continue;
		say_time(line, joint, ns[part]);
		if (part == CALL_PART_PEER && record_get(record, F_peers)->number)
			say_peers(record_get(record, F_peers), line);
		else
			fprintf(line, "%s%s", part == CALL_PART_ASLEEP ? "" : " ",
				call_part_specs[part].phrase);
		joint = " and ";
	}
	if (record_number(record, F_sleep_ns) > least_ns)
		say_waker(record, line);
}

/* The line of the request that follows will say that it waited for this peer. */
static bool only_repeats_request(const struct record *record, const u64 ns[CALL_PARTS])
{
	u64 total_ns = record_number(record, F_total_ns);

	return record_number(record, F_in_request) &&
	       ns[CALL_PART_PEER] >= total_ns - total_ns / 10;
}

static void say_call(const struct record *record, FILE *line)
{
	const struct value *stages = record_get(record, F_stages_ns);
	char label[LABEL_SIZE], name[NAME_LENGTH + 1];
	u64 ns[CALL_PARTS], least_ns = record_number(record, F_total_ns) / SLIGHT_PARTS;
	bool has_budget = call_parts_of(record, ns);

	fprintf(line, "%s %s", owner_label(label, record), call_title(name, NAME_LENGTH, record));
	say_time(line, " ", record_number(record, F_total_ns));
	if (!record_number(record, F_finished))
		fputs(record_number(record, F_abandoned) ? ", abandoned" : " so far", line);
	if (record_number(record, F_in_request))
		fputs(", within a request", line);
	if (ns[CALL_PART_QUEUED] > least_ns)
		say_time(line, ": queued ", ns[CALL_PART_QUEUED]);
	if (has_budget && !only_repeats_request(record, ns))
		say_budget(record, ns, line);
	if (record_number(record, F_upload_ns) > least_ns)
		say_time(line, "; upload ", record_number(record, F_upload_ns));
	for (size_t i = 0; i < stages->number; i++)
		say_time(line, i ? ", " : "; stages ", stages->counts[i]);
}

void slow_describe(const struct record *record, FILE *line)
{
	if (!record_is(record, T_slow))
		return;
	fputs("slow  ", line);
	say_call(record, line);
}

static size_t most_shown(const struct presenter_context *context)
{
	return context->top ? (context->top + 1) / TOP_PARTS : SIZE_MAX;
}

/* One of the slowest calls. */
struct entry {
	char *text;
	u64 tid;
	u64 from_ns; /* after any queue */
	u64 to_ns;
	int depth;     /* a request can hold calls to peers, and both can hold system calls */
	bool explains; /* it has a budget */
};

static void entry_free(void *entry)
{
	free(((struct entry *)entry)->text);
	free(entry);
}

static int keep_slowest(struct slow_text *state, const struct record *record)
{
	struct entry *entry = vec_push_new(&state->slowest, sizeof(*entry));
	u64 start_ns = record_number(record, F_start_ns);
	size_t size = 0;
	FILE *line = entry ? open_memstream(&entry->text, &size) : NULL;

	if (!line)
		return -ENOMEM;
	entry->tid = record_number(record, F_tid);
	entry->from_ns = start_ns + record_number(record, F_queued_ns);
	entry->to_ns = start_ns + record_number(record, F_total_ns);
	entry->depth = !record_has(record, F_queued_ns) + !call_is_turn(record);
	entry->explains = record_has(record, F_oncpu_ns);
	say_time(line, "At ", start_ns);
	fputs(", ", line);
	say_call(record, line);
	return text_close(line, &entry->text) ? 0 : -ENOMEM;
}

/* Whether the budget of a request or a call accounts for most of @inner's time. */
static bool is_explained(const struct slow_text *state, const struct entry *inner)
{
	u64 middle_ns = inner->from_ns + (inner->to_ns - inner->from_ns) / 2;
	const struct entry *outer;

	vec_for_each(outer, &state->slowest) {
		if (outer->explains && outer->depth < inner->depth && outer->tid == inner->tid &&
		    outer->from_ns <= middle_ns && middle_ns < outer->to_ns)
			return true;
	}
	return false;
}

static void list_slowest(const struct presenter_context *context)
{
	const struct slow_text *state = context->state;
	const struct entry *entry;
	size_t shown = 0;

	vec_for_each(entry, &state->slowest) {
		if (!is_explained(state, entry) && shown++ < most_shown(context))
			put_remark(context, "%s", entry->text);
	}
}

struct pair {
	u64 slow_ns;
	struct side {
		u64 calls;
		u64 total_ns;
		bool known;
		u64 ns[CALL_PARTS];
	} sides[2]; /* the rest, and the slow ones */
	char name[WIDE_LENGTH + 1];
};

/* The slow calls' record comes first, and that of the rest right after it. */
static int keep_budget(const struct presenter_context *context, const struct record *record)
{
	struct vec *names = &((struct slow_text *)context->state)->names;
	bool slow = record_number(record, F_slow);
	struct pair *pair = slow || !names->count ? vec_push_new(names, sizeof(*pair)) :
						    names->items[names->count - 1];
	struct side *side;

	if (!pair)
		return -ENOMEM;
	side = &pair->sides[slow];
	side->calls = record_number(record, F_calls);
	side->total_ns = record_number(record, F_total_ns);
	side->known = call_parts_of(record, side->ns);
	pair->slow_ns = pair->sides[true].total_ns;
	call_title(pair->name, context->wide ? WIDE_LENGTH : ROW_NAME_LENGTH, record);
	return 0;
}

static void put_row(const struct presenter_context *context, const struct pair *pair, bool slow)
{
	struct field fields[5 + CALL_PARTS] = { { F_name, FIELD_TEXT },
						{ F_which, FIELD_TEXT },
						{ F_calls },
						{ F_mean_ns },
						{ F_total_ns } };
	const struct record_type type = RECORD_TYPE(T_row, fields);
	const struct side *side = &pair->sides[slow];
	struct record row = {
		.type = &type,
		.timeframe = { SCOPE_TOTAL },
		.values = { value_text(slow ? pair->name : ""), value_text(slow ? "slow" : "rest"),
			    value_number(side->calls),
			    value_if(side->calls, side->total_ns / max_u64(side->calls, 1)),
			    value_number(side->total_ns) },
	};

	for (int part = 0; part < CALL_PARTS; part++) {
		fields[5 + part].id = field_named(call_part_specs[part].name);
		row.values[5 + part] = value_if(
			(side->known || part == CALL_PART_QUEUED) && side->calls, side->ns[part]);
	}
	context->sink->put(context->sink, &row);
}

/* `slow_args` is "--slow" and its value, and then the options for any functions and chain. */
static void note_options(struct slow_text *state, const struct record *start)
{
	const struct value *args = record_get(start, F_slow_args);

	text_format(state->limit, sizeof(state->limit), "%s",
		    args->number > 1 ? args->texts[1] : "the time of --slow");
	state->of_syscalls = args->number <= 2;
	state->of_turns = record_lists(start, F_views, "request") &&
			  !record_lists(start, F_unmeasured, "requests");
}

static void say_if_none(const struct presenter_context *context)
{
	const struct slow_text *state = context->state;

	if (state->slowest.count)
		return;
	if (state->of_syscalls)
		put_remark(
			context,
			"Apart from idle waits, as in poll or nanosleep, no %ssystem call was seen to take %s or more.",
			state->of_turns ? "request, call to a peer or " : "", state->limit);
	else
		put_remark(context, "No timed function or chain was seen to take %s or more.",
			   state->limit);
}

int slow_text_put(const struct presenter_context *context, const struct record *record)
{
	struct slow_text *state = context->state;

	if (record_is(record, T_slowest))
		return keep_slowest(state, record);
	if (record_is(record, T_call_budget))
		return keep_budget(context, record);
	if (record_is(record, T_start))
		note_options(state, record);
	if (!record_is(record, T_end))
		return 0;
	list_slowest(context);
	say_if_none(context);
	vec_sort_by(&state->names, struct pair, slow_ns, vec_descending);
	for (size_t i = 0; i < min_u64(state->names.count, most_shown(context)); i++) {
		put_row(context, state->names.items[i], true);
		put_row(context, state->names.items[i], false);
	}
	return 0;
}

void slow_text_release(void *state)
{
	vec_clear(&((struct slow_text *)state)->names, free);
	vec_clear(&((struct slow_text *)state)->slowest, entry_free);
}
