// SPDX-License-Identifier: MIT
#include "cli/outputs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reports/reports.h"
#include "util/text.h"

struct destination {
	struct report report; /* first, so that a list of these is a list of reports */
	struct stat status;
	bool standard; /* standard output or standard error */
	bool created;
	bool committed;
};

static const struct report_ops *const forms[] = { &text_report, &json_report, &stap_report };

/* An ending with no form is refused, so that what it means never changes under a script. */
static const struct {
	const char *ending;
	const struct report_ops *form;
} endings[] = {
	{ ".txt", &text_report },
	{ ".jsonl", &json_report },
	{ ".csv" },
	{ ".prom" },
	{ ".html" },
	{ ".folded", &folded_report },
};

static const struct report_ops *form_of(const struct options *options, const char *path)
{
	const char *ending = strrchr(text_basename(path), '.');

	for (size_t i = 0; ending && i < ARRAY_SIZE(endings); i++)
		if (!strcasecmp(ending, endings[i].ending))
			return endings[i].form;
	for (size_t i = 0; options->format && i < ARRAY_SIZE(forms); i++)
		if (!strcmp(options->format, forms[i]->name))
			return forms[i];
	return &text_report;
}

bool outputs_use_stap(const struct options *options)
{
	const char *path;

	vec_for_each(path, &options->outputs) {
		if (form_of(options, path) == &stap_report)
			return true;
	}
	return !options->outputs.count && form_of(options, "-") == &stap_report;
}

static int open_path(struct destination *destination, const char *path)
{
	int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY,
	    fd = open(path, flags | O_CREAT | O_EXCL, 0666);

	destination->created = fd >= 0;
	return fd < 0 && errno == EEXIST ? open(path, flags | O_CREAT, 0666) : fd;
}

static bool wants_colour(int fd)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(fd) && !(no_colour && *no_colour) && !(terminal && !strcmp(terminal, "dumb"));
}

/*
 * Adds a report like @model, on the file that it names or, if that is not negative, on @standard.
 */
static int add(struct vec *reports, struct report model, int standard, struct error *error)
{
	struct destination *destination = vec_push_new(reports, sizeof(*destination));
	struct report *report;
	int fd;

	if (!destination)
		return error_no_memory(error);
	report = &destination->report;
	*report = model;
	destination->standard = standard >= 0;
	if (standard >= 0)
		report->destination =
			standard == STDOUT_FILENO ? "standard output" : "standard error";
	/* A stream of its own, so that standard error gets whole tables and not single bytes. */
	fd = standard >= 0 ? fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) :
			     open_path(destination, report->destination);
	report->file = fd < 0 || fstat(fd, &destination->status) ? NULL : fdopen(fd, "w");
	if (!report->file)
		return error_set(error, -EINVAL,
				 "give -o a file in a directory that you can write to",
				 "cannot write to %s: %s", report->destination, strerror(errno));
	report->colour = wants_colour(fd);
	report->state = calloc(1, report->ops->state_size + 1);
	return report->state ? 0 : error_no_memory(error);
}

static int add_output(struct vec *reports, struct report model, struct error *error)
{
	const struct destination *added, *earlier;
	int result;

	if (!model.ops)
		return error_set(error, -EINVAL, "use .txt, .jsonl or .folded",
				 "-o %s: this release cannot write that form", model.destination);
	result = add(reports, model, strcmp(model.destination, "-") ? -1 : STDOUT_FILENO, error);
	if (result)
		return result;
	added = reports->items[reports->count - 1];
	vec_for_each(earlier, reports) {
		if (earlier != added && earlier->status.st_dev == added->status.st_dev &&
		    earlier->status.st_ino == added->status.st_ino &&
		    (S_ISREG(added->status.st_mode) || (earlier->standard && added->standard)))
			return error_set(error, -EINVAL, "give each output a place of its own",
					 "-o %s: given twice", model.destination);
	}
	return 0;
}

int outputs_open(struct vec *reports, const struct options *options,
		 const struct view *const *views, struct error *error)
{
	struct report model = { .views = views,
				.top = options->top,
				.quiet = options->quiet,
				.histograms = options->hist };
	bool command = options->target.kind == TARGET_COMMAND, banner_shown = false;
	const struct destination *destination;
	const char *path;
	int result = 0;

	vec_for_each(path, &options->outputs) {
		model.ops = form_of(options, path);
		model.destination = path;
		if (model.ops == &folded_report && !options->calls)
			return error_set(error, -EINVAL, "add --calls",
					 "-o %s: this run has no call tree to fold", path);
		result = add_output(reports, model, error);
		if (result)
			return result;
	}
	if (!options->outputs.count) {
		model.ops = form_of(options, "-");
		result = add(reports, model,
			     command && !options->format ? STDERR_FILENO : STDOUT_FILENO, error);
	}
	vec_for_each(destination, reports)
		banner_shown |= destination->standard && destination->report.ops == &text_report;
	if (result || command || (banner_shown && !options->quiet))
		return result;
	model.ops = &banner_report;
	return add(reports, model, STDERR_FILENO, error);
}

int outputs_commit(const struct vec *reports, struct error *error)
{
	struct destination *destination;

	vec_for_each(destination, reports) {
		destination->committed = true;
		if (!destination->standard && S_ISREG(destination->status.st_mode) &&
		    ftruncate(fileno(destination->report.file), 0))
			return error_set(error, -errno, "choose another file",
					 "cannot replace %s: %s", destination->report.destination,
					 strerror(errno));
	}
	return 0;
}

bool outputs_close(struct vec *reports)
{
	struct destination *destination;
	bool closed = true;

	vec_for_each(destination, reports) {
		struct report *report = &destination->report;

		if (report->state && report->ops->release)
			report->ops->release(report);
		free(report->state);
		if (report->file && fclose(report->file) && !report->broken) {
			notice("cannot write to %s: %s; choose another place with -o",
			       report->destination, strerror(errno));
			closed = false;
		}
		if (destination->created && !destination->committed)
			unlink(report->destination);
	}
	vec_clear(reports, free);
	return closed;
}
