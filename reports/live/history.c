// SPDX-License-Identifier: MIT
#include "reports/live/history.h"

#include "diagnosis/diagnose.h"
#include "diagnosis/gather.h"
#include "records/framing.h"
#include "util/text.h"

#define WINDOW_NS (5 * NS_PER_S)

/* A row takes about 250 bytes. Past these, the oldest scenes are dropped. */
#define MOST_LIVE_ROWS 100000
#define MOST_REPLAYED_ROWS 2000000
#define ROWS_PER_SCENE 8 /* what a scene counts as by itself */
#define LEAST_SCENES 10

static void scene_free(void *item)
{
	struct scene *scene = item;

	if (!scene)
		return;
	rows_clear(&scene->rows);
	vec_clear(&scene->stalls, NULL);
	vec_clear(&scene->findings, free);
	free(scene->status);
	free(scene);
}

static void evidence_free(struct evidence *evidence)
{
	if (evidence)
		evidence_clear(evidence);
	free(evidence);
}

static struct record start_of(const struct history *history)
{
	struct record start = { &start_type };

	aggregator_find(&history->start, &start);
	return start;
}

static int begin_evidence(struct history *history, size_t at)
{
	struct record start = start_of(history);

	history->evidence[at] = calloc(1, sizeof(struct evidence));
	if (!history->evidence[at])
		return -ENOMEM;
	history->evidence[at]->question.to_ns = UINT64_MAX;
	return evidence_add(history->evidence[at], &start);
}

static int begin(struct history *history, const struct record *start)
{
	int result = aggregator_add(&history->start, start);

	phrase_run(&history->run, start);
	history->has_groups = run_has_groups(start);
	history->window =
		min_u64(max_u64(WINDOW_NS / max_u64(record_number(start, F_interval_ns), 1), 1),
			MAX_WINDOW);
	for (size_t at = 0; !result && at < history->window; at++)
		result = begin_evidence(history, at);
	return result;
}

struct finding_sink {
	struct sink sink;
	struct vec *texts;
	int failure;
};

static void keep_finding(struct sink *sink, struct record *finding)
{
	struct finding_sink *self = container_of(sink, struct finding_sink, sink);
	const char *next = record_get(finding, F_next)->text;

	if (!self->failure)
		self->failure = vec_adopt(self->texts, strdup(record_text(finding, F_text)));
	if (!self->failure)
		self->failure = vec_adopt(self->texts, strdup(next ? next : ""));
}

/* Diagnoses the evidence that ends now, and begins another in its place. */
static int find_causes(struct history *history)
{
	size_t at = (history->dropped + history->scenes.count) % history->window;
	struct finding_sink sink = { { keep_finding }, &history->open->findings };
	struct record start = start_of(history);
	int result = diagnose(history->evidence[at], &start, &sink.sink);

	evidence_free(history->evidence[at]);
	return begin_evidence(history, at) || result || sink.failure ? -ENOMEM : 0;
}

static int set_status(struct scene *scene, const char *before, const char *text)
{
	free(scene->status);
	scene->status = text_new("%s%s", before, text);
	return scene->status ? 0 : -ENOMEM;
}

static void drop_oldest(struct history *history, size_t most_rows)
{
	struct vec *scenes = &history->scenes;

	while (history->row_count > most_rows && scenes->count > LEAST_SCENES) {
		history->row_count -= history_scene(history, 0)->rows.all.count + ROWS_PER_SCENE;
		scene_free(scenes->items[0]);
		memmove(scenes->items, scenes->items + 1, --scenes->count * sizeof(*scenes->items));
		history->dropped++;
	}
}

static int close_scene(struct history *history, const struct report *report,
		       const struct record *interval)
{
	struct scene *scene = history->open;
	char phrase[PHRASE_SIZE];
	struct row *row;

	scene->time = interval->time;
	scene->span_ns = record_number(interval, F_span_ns);
	vec_for_each(row, &scene->rows.all) {
		if (row->page == PAGE_STALLS && vec_push(&scene->stalls, row))
			return -ENOMEM;
		if (row->page == (history->has_groups ? PAGE_GROUPS : PAGE_PROCESSES))
			scene->weight_ns +=
				history->has_groups ? row_lost_ns(row) : row_busy_ns(row);
	}
	for (size_t i = 0; i < record_get(interval, F_lost)->number; i++)
		if (phrase_loss(phrase, report->views, interval, i) &&
		    set_status(scene, "Lost: ", phrase))
			return -ENOMEM;
	if (find_causes(history) || vec_push(&history->scenes, scene))
		return -ENOMEM;
	history->open = NULL;
	history->row_count += scene->rows.all.count + ROWS_PER_SCENE;
	drop_oldest(history, report->replayed ? MOST_REPLAYED_ROWS : MOST_LIVE_ROWS);
	return 0;
}

static int add_stall(struct scene *scene, const struct report *report, const struct record *stall)
{
	char *line = phrase_log_line(report->views, stall);
	int result = line ? rows_add_stall(&scene->rows, stall, line) : -ENOMEM;

	free(line);
	return result;
}

int history_add(struct history *history, const struct report *report, const struct record *record)
{
	char phrase[MACHINE_PHRASE_SIZE];
	struct machine machine;

	if (record_is(record, T_start))
		return begin(history, record);
	if (!history->window || record->timeframe.scope == SCOPE_TOTAL)
		return 0;
	history->open = history->open ? history->open : calloc(1, sizeof(struct scene));
	if (!history->open)
		return -ENOMEM;
	for (size_t at = 0; at < history->window; at++)
		if (evidence_add(history->evidence[at], record))
			return -ENOMEM;
	if (record_is(record, T_interval))
		return close_scene(history, report, record);
	if (record_is(record, T_stall))
		return add_stall(history->open, report, record);
	if (!record_is(record, T_machine))
		return rows_add(&history->open->rows, record);
	machine = machine_of(record, record->timeframe.ns);
	return set_status(history->open, "", machine_phrase(phrase, &machine));
}

void history_clear(struct history *history)
{
	vec_clear(&history->scenes, scene_free);
	scene_free(history->open);
	aggregator_clear(&history->start);
	for (size_t at = 0; at < MAX_WINDOW; at++)
		evidence_free(history->evidence[at]);
}
