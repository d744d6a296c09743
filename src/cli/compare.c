// SPDX-License-Identifier: MIT
#include "cli/compare.h"

#include "cli/outputs.h"
#include "cli/replay.h"
#include "cli/views.h"
#include "compare/records.h"
#include "reports/reports.h"
#include "run/output.h"

struct comparing {
	struct sink runs;	/* takes the records of the two runs */
	struct sink comparison; /* takes the records that the comparison makes */
	struct figures figures;
	struct vec reports;
	struct output output;
	int failure;
};

static void put_of_run(struct sink *sink, struct record *record)
{
	struct comparing *self = container_of(sink, struct comparing, runs);
	struct report *report;

	if (!self->failure)
		self->failure = figures_add(&self->figures, record);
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
	if (judged)
		return 0;
	return error_set(
		error, -ENODATA,
		"save runs of 30 intervals or more, with the same options and without --summary",
		"--fail-over has judged nothing: no figure that can get worse has enough data in both runs");
}

static int compare(struct comparing *self, struct replay saved[SIDES],
		   const struct options *options, struct error *error)
{
	const char *files[SIDES] = { saved[BEFORE].reader.name, saved[AFTER].reader.name };
	struct vec changes = { 0 };
	int result = 0;

	for (enum side side = 0; !result && side < SIDES; side++) {
		result = replay_render(&saved[side], &self->runs, &(u64){ 0 }, error);
		if (!result && !self->failure && self->figures.side == side)
			result = error_set(error, -EINVAL, "compare it once it is whole",
					   "%s changed while it was read", files[side]);
	}
	if (!result && (self->failure || changes_judge(&self->figures, &changes)))
		result = error_no_memory(error);
	if (!result)
		result = destinations_commit(&self->reports, error);
	if (!result) {
		comparison_put(&self->figures, &changes, files, &self->comparison);
		output_flush(&self->output);
		result =
			options->fail_over ? judge(&changes, options->fail_over_percent, error) : 0;
	}
	vec_clear(&changes, free);
	return result;
}

int compare_files(struct options *options)
{
	const struct view *const views[] = { comparison_view(all_views), NULL };
	struct comparing self = { { put_of_run }, { put_of_comparison } };
	struct replay saved[SIDES] = { 0 };
	struct error error;
	int result = saved_open(&saved[BEFORE], options->compare, options, &error);

	output_init(&self.output, &self.reports, false);
	if (!result)
		result = saved_open(&saved[AFTER], options->names.items[0], options, &error);
	if (!result)
		result = outputs_open(&self.reports, options, views, &error);
	if (!result)
		result = compare(&self, saved, options, &error);
	if (result < 0)
		error_print(&error);
	figures_clear(&self.figures);
	reader_release(&saved[BEFORE].reader);
	reader_release(&saved[AFTER].reader);
	return destinations_close(&self.reports) && !self.output.failed ? result : -EIO;
}
