// SPDX-License-Identifier: MIT
#include "cli/outputs.h"

#include <unistd.h>

#include "cli/formats.h"
#include "cli/table.h"
#include "cli/views.h"
#include "records/framing.h"
#include "reports/live/terminal.h"
#include "reports/reports.h"
#include "util/text.h"

bool outputs_use(const struct options *options, const struct report_ops *format)
{
	const char *path;

	vec_for_each(path, &options->outputs) {
		if (format_of(options, path) == format)
			return true;
	}
	return !options->outputs.count && format_of(options, "-") == format;
}

struct opening {
	struct vec *reports;
	const struct options *options;
	const struct view *const *views;
	size_t csv_count;
};

static const char *how_to_add(const struct options *options)
{
	return options->replay ? "save a run with" : "add";
}

/* Finds the type of record that --table names. Returns 0, or -EINVAL if the run lacks it. */
static int find_table(const struct opening *opening, const char *name,
		      const struct record_type **type, struct error *error)
{
	const struct options *options = opening->options;
	const struct view *makers[] = { view_with_type(type_named(name)), NULL };
	char remedy[REMEDY_SIZE];

	*type = record_type_of(opening->views, type_named(name));
	if (!*type)
		return error_set(error, -EINVAL, views_suggest(remedy, how_to_add(options), makers),
				 "--table %s: this run has no such records", name);
	if (options->quiet && ((*type)->log || *type == &interval_type))
		return error_set(error, -EINVAL, "leave --summary out of the run",
				 "--table %s: a summary has no such records", name);
	return 0;
}

/* Gives a report of a run its views, and refuses it if the run lacks the records it needs. */
static int prepare_for_run(const struct opening *opening, struct destination *destination,
			   struct error *error)
{
	const struct report *report = &destination->report;
	const enum type_id *types = report->ops->made_from;
	const struct view *makers[] = { view_with_type(types[0]), view_with_type(types[1]), NULL };
	char remedy[REMEDY_SIZE];

	/* A page always has the spawn tree, which needs only the `process` records. */
	views_choose(report->ops == &html_report ? view_bit(VIEW_TREE) : 0, opening->views,
		     destination->views);
	if (!types[0] || record_type_of(opening->views, types[0]) ||
	    record_type_of(opening->views, types[1]))
		return 0;
	return error_set(error, -EINVAL,
			 views_suggest(remedy, how_to_add(opening->options), makers),
			 "-o %s: this run has %s", report->destination, report->ops->lack);
}

static int prepare_for_comparison(const struct opening *opening, struct destination *destination,
				  struct error *error)
{
	const struct report *report = &destination->report;

	destination->views[0] = opening->views[0];
	if (text_lists("text json csv html", report->ops->name, strlen(report->ops->name)))
		return 0;
	return error_set(error, -EINVAL, "write text, JSON, CSV or a page",
			 "%s: a comparison has no %s format", report->destination,
			 report->ops->name);
}

/* The first --table is for the first CSV output, and so on. A single one is for all of them. */
static int prepare_report(struct opening *opening, struct destination *destination,
			  struct error *error)
{
	const struct options *options = opening->options;
	struct report *report = &destination->report;
	const struct vec *tables = &options->tables;
	int result = (options->compare ? prepare_for_comparison :
					 prepare_for_run)(opening, destination, error);
	size_t at;

	if (result || report->ops != &csv_report)
		return result;
	at = min_u64(opening->csv_count++, tables->count - 1);
	return find_table(opening,
			  tables->count	   ? tables->items[at] :
			  options->compare ? "change" :
					     DEFAULT_TABLE,
			  &report->table, error);
}

/* Adds a report on the descriptor @standard or, if that is negative, on the file at @path. */
static int add_report(struct opening *opening, const struct report_ops *format, const char *path,
		      int standard, struct error *error)
{
	struct destination *destination = vec_push_new(opening->reports, sizeof(*destination));
	const struct options *options = opening->options;
	int result;

	if (!destination)
		return error_no_memory(error);
	if (standard >= 0)
		path = standard == STDOUT_FILENO ? "standard output" : "standard error";
	destination->standard = standard;
	destination->report = (struct report){
		.ops = format,
		.destination = path,
		.views = destination->views,
		.top = options->top,
		.quiet = options->quiet,
		.histograms = options->hist,
		.replayed = options->replay,
		.state = calloc(1, format->state_size + 1),
	};
	result = destination->report.state ? prepare_report(opening, destination, error) :
					     error_no_memory(error);
	return result ? result : destination_open(destination, options, error);
}

static int add_output(struct opening *opening, const char *path, struct error *error)
{
	const struct vec *reports = opening->reports;
	int result = add_report(opening, format_of(opening->options, path), path,
				strcmp(path, "-") ? -1 : STDOUT_FILENO, error);

	for (size_t i = 0; !result && i + 1 < reports->count; i++)
		if (destination_is_same(reports->items[i], reports->items[reports->count - 1]))
			return error_set(error, -EINVAL, "give each output a place of its own",
					 "-o %s: given twice", path);
	return result;
}

static int check_tables(const struct opening *opening, struct error *error)
{
	size_t tables = opening->options->tables.count;

	if (tables && !opening->csv_count)
		return error_set(error, -EINVAL, "add --format csv or -o FILE.csv",
				 "--table says what CSV holds, and there is none");
	if (tables > 1 && tables != opening->csv_count)
		return error_set(error, -EINVAL,
				 "give each --table an -o FILE.csv, in the same order",
				 "a CSV file holds one type of record");
	return 0;
}

/*
 * The screen comes first in a run, so that it has closed before the summary is written. In a replay
 * it comes last, so that the other reports do not wait for the user.
 */
static int add_screen(struct opening *opening, struct error *error)
{
	const struct options *options = opening->options;
	struct vec *reports = opening->reports;
	struct destination *screen;

	if (!options->outputs.count && reports->count)
		((struct report *)reports->items[0])->quiet = true;
	screen = vec_push_new(reports, sizeof(*screen));
	if (!screen)
		return error_no_memory(error);
	views_choose(0, opening->views, screen->views);
	screen->report = (struct report){ &live_report, "the terminal", .views = screen->views,
					  .replayed = options->replay,
					  .state = calloc(1, live_report.state_size) };
	if (!options->replay) {
		reports->items[reports->count - 1] = reports->items[0];
		reports->items[0] = screen;
	}
	return screen->report.state ? terminal_claim(error) : error_no_memory(error);
}

int outputs_open(struct vec *reports, const struct options *options,
		 const struct view *const *views, struct error *error)
{
	struct opening opening = { reports, options, views };
	bool command = options->target.kind == TARGET_COMMAND, banner_shown = false;
	const struct destination *destination;
	const char *path;
	int result = 0;

	vec_for_each(path, &options->outputs)
		result = result ? result : add_output(&opening, path, error);
	if (!options->outputs.count && !(options->live && options->replay))
		result = add_report(&opening, format_of(options, "-"), NULL,
				    command && !options->format ? STDERR_FILENO : STDOUT_FILENO,
				    error);
	if (!result)
		result = check_tables(&opening, error);
	if (!result)
		formats_warn(options);
	if (!result && options->live)
		return add_screen(&opening, error);
	vec_for_each(destination, reports)
		banner_shown |=
			destination->standard >= 0 && destination->report.ops == &text_report;
	if (result || command || options->saved.count || (banner_shown && !options->quiet))
		return result;
	return add_report(&opening, &banner_report, NULL, STDERR_FILENO, error);
}
