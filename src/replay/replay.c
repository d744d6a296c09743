// SPDX-License-Identifier: MIT
#include "replay/replay.h"

#include "replay/totals.h"
#include "replay/wakers.h"
#include "util/duration.h"
#include "util/text.h"

static void read_start(struct replay *replay, const struct record *start)
{
	const struct view **next = replay->views;

	for (const struct view *const *view = replay->reader.views; *view; view++)
		if (record_lists(start, F_views, (*view)->name))
			*next++ = *view;
	replay->top = *record_get(start, F_top);
	replay->histograms = record_number(start, F_hist);
	replay->cut_off = true;
}

/* Gathers what owners_init() needs to know, in case the run turns out to be cut off. */
static void survey_owners(struct replay *replay, const struct record *record)
{
	for (size_t i = 0; i < record->type->field_count; i++) {
		enum field_role role = record->type->fields[i].role;

		if (role == ROLE_LINK || role_names_process(role))
			replay->last_id = max_u64(replay->last_id, record->values[i].number);
	}
	if (record->timeframe.scope == SCOPE_INTERVAL &&
	    record_find(record, F_tid)->state == VALUE_SET)
		replay->thread_rows++;
}

static int survey_record(struct replay *replay, const struct record *record, struct error *error)
{
	const struct reader *reader = &replay->reader;

	if (!replay->last_line && !record_is(record, T_start))
		return reader_refuse(reader, error, "give the whole file, from its first line",
				     "a run begins with a start record, and not with %s",
				     type_names[record->type->id]);
	if (replay->last_line && (record_is(record, T_start) || !replay->cut_off))
		return reader_refuse(reader, error, "give each run a file of its own",
				     replay->cut_off ? "a second run begins" :
						       "the run has already ended");
	replay->last_line = reader->line_number;
	if (record_is(record, T_start))
		read_start(replay, record);
	if (record_is(record, T_interval)) {
		replay->intervals++;
		replay->last_interval_line = reader->line_number;
		replay->most_thread_rows = max_u64(replay->most_thread_rows, replay->thread_rows);
		replay->thread_rows = 0;
	}
	survey_owners(replay, record);
	replay->has_definitions |= record->type->defines;
	excerpt_survey(&replay->excerpt, record, reader->line_number);
	replay->quiet |= !replay->intervals &&
			 (record->timeframe.scope == SCOPE_TOTAL || record_is(record, T_end));
	replay->cut_off &= !record_is(record, T_end);
	return 0;
}

static int check_excerpt(const struct replay *replay, struct error *error)
{
	char length[DURATION_SIZE];

	if (!excerpt_is_asked(&replay->excerpt) || replay->excerpt.last_line)
		return 0;
	if (!replay->intervals)
		return error_set(error, -EINVAL, "leave out --from and --to",
				 "%s has no intervals to choose from", replay->reader.name);
	return error_set(error, -EINVAL, "choose a part that holds the middle of an interval",
			 "--from and --to leave none of the %llu intervals of %s, which last %s",
			 replay->intervals, replay->reader.name,
			 duration_format(length, replay->excerpt.seen_ns));
}

int replay_survey(struct replay *replay, struct error *error)
{
	struct reader *reader = &replay->reader;
	int result = reader_rewind(reader, error);

	while (!result && (result = reader_next(reader, error)) > 0)
		result = survey_record(replay, &reader->decoded.record, error);
	if (!result && !replay->last_line)
		return error_set(error, -EINVAL, A_SAVED_RUN,
				 "%s, line %llu: the file ends with no start record", reader->name,
				 reader->line_number);
	return result ? result : check_excerpt(replay, error);
}

/*
 * Whether @record is part of an interval or a summary that was not saved in full. Such records are
 * skipped: half an interval would be wrong, and half a summary would duplicate the rebuilt one. A
 * summary-only run has no intervals to rebuild from, so it keeps what it has.
 */
static bool is_partial(const struct replay *replay, const struct record *record)
{
	if (record->timeframe.scope == SCOPE_TOTAL)
		return replay->cut_off && !replay->quiet;
	return record->timeframe.scope == SCOPE_INTERVAL &&
	       replay->reader.line_number > replay->last_interval_line;
}

static int put_whole(const struct replay *replay, struct totals *totals, struct record *record,
		     struct sink *sink)
{
	if (is_partial(replay, record))
		return 0;
	totals->intervals_over = replay->reader.line_number > replay->last_interval_line;
	if (replay->cut_off && !(replay->quiet && record->timeframe.scope) &&
	    totals_add(totals, record))
		return -ENOMEM;
	sink_put(sink, record);
	return 0;
}

/* A sink that adds an excerpt's records to the totals, and passes them on. */
struct excerpt_output {
	struct sink sink;
	struct totals *totals;
	struct sink *next;
	struct wakeup_cutter wakeups;
	int failure;
};

static void add_and_put(struct sink *sink, struct record *record)
{
	struct excerpt_output *output = container_of(sink, struct excerpt_output, sink);

	if (totals_add(output->totals, record))
		output->failure = -ENOMEM;
	sink_put(output->next, record);
}

static int put_excerpt(struct excerpt_output *output, struct record *record)
{
	int held = wakeups_cut(&output->wakeups, record, &output->sink);

	if (held)
		return held < 0 ? held : 0;
	if (record_is(record, T_process))
		return totals_hold_exit(output->totals, record);
	if (record_is(record, T_interval) && totals_put_exits(output->totals, output->next))
		return -ENOMEM;
	add_and_put(&output->sink, record);
	return output->failure;
}

int replay_render(struct replay *replay, struct sink *sink, u64 *date, struct error *error)
{
	const struct excerpt *excerpt =
		excerpt_is_asked(&replay->excerpt) ? &replay->excerpt : NULL;
	u64 last_line = excerpt ? excerpt->last_line : replay->last_line;
	struct reader *reader = &replay->reader;
	struct record *record = &reader->decoded.record;
	struct totals totals = { .views = reader->views, .cut_off = !excerpt };
	struct excerpt_output output = { { add_and_put }, &totals, sink };
	int result =
		totals_open(&totals, sink) ? error_no_memory(error) : reader_rewind(reader, error);

	owners_init(&totals.owners, replay->last_id, replay->most_thread_rows);
	while (!result && reader->line_number < last_line &&
	       (result = reader_next(reader, error)) > 0) {
		result = 0;
		if (excerpt && reader->line_number <= excerpt->after_line &&
		    !record_is(record, T_start)) {
			if (!record->type->defines)
				continue;
			record->time = *date;
		}
		if (excerpt)
			excerpt_rebase(excerpt, record);
		*date = record->time;
		if (excerpt ? put_excerpt(&output, record) :
			      put_whole(replay, &totals, record, sink))
			result = error_no_memory(error);
	}
	if (!result && totals_put(&totals, sink))
		result = error_no_memory(error);
	totals_clear(&totals);
	wakeups_clear(&output.wakeups);
	if (!result && replay->cut_off && !excerpt)
		notice("%s is cut off after line %llu, with no end record; showing its %llu whole interval%s",
		       reader->name, replay->last_line, replay->intervals,
		       plural(replay->intervals, "s"));
	return result;
}
