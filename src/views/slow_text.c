// SPDX-License-Identifier: MIT
#include "views/slow_text.h"

#include "records/framing.h"
#include "records/labels.h"
#include "records/slow.h"
#include "util/duration.h"
#include "util/text.h"
#include "views/fields.h"

#define NAME_LENGTH 60
#define ROW_NAME_LENGTH 24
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

static void say_budget(const struct record *record, const u64 ns[CALL_PARTS], FILE *line)
{
	u64 least_ns = record_number(record, F_total_ns) / SLIGHT_PARTS;
	const char *joint = ", slept ";

	say_time(line, ": ran ", ns[CALL_PART_RUNNING]);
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
		fprintf(line, "%s%s", part == CALL_PART_ASLEEP ? "" : " ",
			call_part_specs[part].phrase);
		joint = " and ";
	}
	if (record_number(record, F_sleep_ns) > least_ns)
		say_waker(record, line);
}

static void say_call(const struct record *record, FILE *line)
{
	const struct value *stages = record_get(record, F_stages_ns);
	char label[LABEL_SIZE], name[NAME_LENGTH + 1];
	u64 ns[CALL_PARTS];

	fprintf(line, "%s %s", owner_label(label, record),
		shorten_function(name, NAME_LENGTH, call_title(record)));
	say_time(line, " ", record_number(record, F_total_ns));
	if (!record_number(record, F_finished))
		fputs(record_number(record, F_abandoned) ? ", abandoned" : " so far", line);
	if (call_parts_of(record, ns))
		say_budget(record, ns, line);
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

static int list_slowest(const struct presenter_context *context, const struct record *record)
{
	char *text = NULL;
	size_t size = 0;
	FILE *line;

	if (((struct slow_text *)context->state)->slowest++ >= most_shown(context))
		return 0;
	line = open_memstream(&text, &size);
	if (!line)
		return -ENOMEM;
	say_time(line, "At ", record_number(record, F_start_ns));
	fputs(", ", line);
	say_call(record, line);
	if (!text_close(line, &text))
		return -ENOMEM;
	put_remark(context, "%s", text);
	free(text);
	return 0;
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
	shorten_function(pair->name, context->wide ? WIDE_LENGTH : ROW_NAME_LENGTH,
			 call_title(record));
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
		row.values[5 + part] = value_if(side->known && side->calls, side->ns[part]);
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
}

static void say_if_none(const struct presenter_context *context, const struct record *end)
{
	const struct slow_text *state = context->state;

	if (state->slowest)
		return;
	if (end_is_rebuilt(end))
		put_remark(
			context,
			"The summary of --slow is saved only at a run's end, so this report has none.");
	else if (state->of_syscalls)
		put_remark(
			context,
			"Apart from idle waits, as in poll or nanosleep, no system call was seen to take %s or more.",
			state->limit);
	else
		put_remark(context, "No timed function or chain was seen to take %s or more.",
			   state->limit);
}

int slow_text_put(const struct presenter_context *context, const struct record *record)
{
	struct slow_text *state = context->state;

	if (record_is(record, T_slowest))
		return list_slowest(context, record);
	if (record_is(record, T_call_budget))
		return keep_budget(context, record);
	if (record_is(record, T_start))
		note_options(state, record);
	if (!record_is(record, T_end))
		return 0;
	say_if_none(context, record);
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
}
