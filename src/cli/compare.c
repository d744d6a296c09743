// SPDX-License-Identifier: MIT
#include "cli/compare.h"

#include <dirent.h>

#include "cli/outputs.h"
#include "cli/replay.h"
#include "cli/views.h"
#include "compare/records.h"
#include "compare/significance.h"
#include "reports/reports.h"
#include "run/output.h"
#include "util/text.h"

#define MAX_RUNS 256 /* on a side; each is an open file */

struct saved_run {
	struct replay replay;
	char path[];
};

struct comparing {
	struct sink runs;	/* takes the records of the two runs */
	struct sink comparison; /* takes the records that the comparison makes */
	struct vec saved;	/* of struct saved_run: those before, and then those after */
	struct figures figures;
	struct vec reports;
	struct output output;
	int failure;
};

static void put_of_run(struct sink *sink, struct record *record)
{
	struct comparing *self = container_of(sink, struct comparing, runs);
	enum side side = self->figures.side;
	struct report *report;

	if (!self->failure)
		self->failure = figures_add(&self->figures, record);
	if (record_is(record, T_end) && self->figures.side == side)
		return;
	if (record_is(record, T_end))
		record_set(record, F_span_ns, self->figures.runs[side].timeframe_ns);
	vec_for_each(report, &self->reports) {
		if (!self->failure && report->ops == &comparison_html_report)
			self->failure = report->ops->put(report, record);
	}
}

/* A `run` record has its run's date, and other records the later run's, so no clock is read. */
static void put_of_comparison(struct sink *sink, struct record *record)
{
	struct output *output = &container_of(sink, struct comparing, comparison)->output;

	if (record->time)
		output->date = record->time;
	output->sink.put(&output->sink, record);
}

/* Returns 1 if a figure is past --fail-over, 0 if none is, or -ENODATA if none could be judged. */
static int judge(const struct vec *changes, double percent, struct error *error)
{
	const struct change *change;
	bool judged = false;

	vec_for_each(change, changes) {
		judged |= change->verdict != VERDICT_NONE && change->can_be_worse;
		if (!change_fails(change, percent))
			continue;
		notice("%s %s of %s got worse by more than %g%%",
		       type_names[change->figure->subject],
		       field_names[change->figure->rule->field], change->figure->name, percent);
		return 1;
	}
	if (changes_lack_requests(changes))
		return error_set(error, -ENODATA, "check that the service was up and under load",
				 "--fail-over cannot judge: the run after answered no request");
	if (judged)
		return 0;
	return error_set(
		error, -ENODATA,
		"save runs of 30 intervals or more, with the same options and without --summary",
		"--fail-over has judged nothing: no figure that can get worse has enough data in both runs");
}

static int open_run(struct comparing *self, enum side side, const char *folder, const char *name,
		    struct options *options, struct error *error)
{
	struct saved_run *run =
		vec_push_new(&self->saved, sizeof(*run) + strlen(folder) + strlen(name) + 2);

	if (!run)
		return error_no_memory(error);
	sprintf(run->path, "%s%s%s", folder, *folder && !text_ends(folder, "/") ? "/" : "", name);
	self->figures.runs[side].files++;
	return saved_open(&run->replay, run->path, options, error);
}

static int is_named_as_run(const struct dirent *entry)
{
	const char *name = entry->d_name;

	return *name != '.' && (text_ends(name, ".jsonl") || text_ends(name, ".json") ||
				text_ends(name, ".ndjson"));
}

static int open_side(struct comparing *self, enum side side, const char *path,
		     struct options *options, struct error *error)
{
	struct dirent **entries;
	int count = strcmp(path, "-") ? scandir(path, &entries, is_named_as_run, versionsort) : -1;
	int result = 0;

	if (count < 0)
		return open_run(self, side, "", path, options, error);
	if (!count)
		result = error_set(error, -EINVAL, "save runs there with -o FOLDER/NAME.jsonl",
				   "%s has no .jsonl file", path);
	if (count > MAX_RUNS)
		result = error_set(error, -EINVAL, "move some of them away",
				   "%s has %d runs, and the limit is %d", path, count, MAX_RUNS);
	for (int i = 0; i < count; i++) {
		if (!result)
			result = open_run(self, side, path, entries[i]->d_name, options, error);
		free(entries[i]);
	}
	free(entries);
	return result;
}

static int read_runs(struct comparing *self, struct error *error)
{
	const struct compared_run *sides = self->figures.runs;
	struct saved_run *run;
	u64 read = 0;

	vec_for_each(run, &self->saved) {
		int result = replay_render(&run->replay, &self->runs, &(u64){ 0 }, error);

		if (result || self->failure)
			return result ? result : error_no_memory(error);
		if (sides[BEFORE].files_read + sides[AFTER].files_read != ++read)
			return error_set(error, -EINVAL, "compare it once it is whole",
					 "%s changed while it was read", run->replay.reader.name);
	}
	return 0;
}

static int compare(struct comparing *self, const char *const paths[SIDES],
		   const struct options *options, struct error *error)
{
	const char *names[SIDES];
	struct vec changes = { 0 };
	int result = read_runs(self, error);

	for (enum side side = 0; side < SIDES; side++)
		names[side] = strcmp(paths[side], "-") ? paths[side] : "standard input";
	if (!result && changes_measure(&self->figures, &changes))
		result = error_no_memory(error);
	if (!result) {
		changes_judge(&self->figures, &changes);
		result = destinations_commit(&self->reports, error);
	}
	if (!result && comparison_put(&self->figures, &changes, names, &self->comparison))
		result = error_no_memory(error);
	if (!result) {
		output_flush(&self->output);
		result =
			options->fail_over ? judge(&changes, options->fail_over_percent, error) : 0;
	}
	vec_clear(&changes, free);
	return result;
}

static void saved_run_free(void *run)
{
	reader_release(&((struct saved_run *)run)->replay.reader);
	free(run);
}

int compare_files(struct options *options)
{
	const struct view *const views[] = { comparison_view(all_views), NULL };
	const char *const paths[SIDES] = { options->compare, options->names.items[0] };
	struct comparing self = { { put_of_run }, { put_of_comparison } };
	struct error error;
	int result = 0;

	output_init(&self.output, &self.reports, false);
	for (enum side side = 0; !result && side < SIDES; side++)
		result = open_side(&self, side, paths[side], options, &error);
	if (!result)
		result = outputs_open(&self.reports, options, views, &error);
	if (!result)
		result = compare(&self, paths, options, &error);
	if (result < 0)
		error_print(&error);
	figures_clear(&self.figures);
	vec_clear(&self.saved, saved_run_free);
	return destinations_close(&self.reports) && !self.output.failed ? result : -EIO;
}
