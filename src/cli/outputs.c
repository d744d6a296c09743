// SPDX-License-Identifier: MIT
#include "cli/outputs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/formats.h"
#include "cli/inputs.h"
#include "cli/table.h"
#include "cli/views.h"
#include "records/framing.h"
#include "reports/reports.h"
#include "util/command_line.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

struct destination {
	struct report report; /* first, so that a list of these is a list of reports */
	struct stat status;
	bool standard;	/* standard output or standard error */
	bool inherited; /* it is written through a descriptor that procstat was started with */
	bool tentative; /* procstat created it, and removes it unless the run starts */
	const struct view *views[MAX_VIEWS];
};

bool outputs_use_stap(const struct options *options)
{
	const char *path;

	vec_for_each(path, &options->outputs) {
		if (format_of(options, path) == &stap_report)
			return true;
	}
	return !options->outputs.count && format_of(options, "-") == &stap_report;
}

/* The status flags of @fd if procstat was started with it and it writes to @file, or else -1. */
static int writer_flags(int fd, const struct stat *file)
{
	int flags = fcntl(fd, F_GETFL);
	struct stat status;

	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY || fcntl(fd, F_GETFD) & FD_CLOEXEC ||
	    fstat(fd, &status) || !file_is_same(&status, file))
		return -1;
	return flags;
}

/* Whether @fd appends to @file, or has already written to it. */
static bool adds_to(int fd, const struct stat *file)
{
	int flags = writer_flags(fd, file);

	return flags >= 0 && (flags & O_APPEND || lseek(fd, 0, SEEK_CUR) > 0);
}

static int find_adding_descriptor(const struct stat *file)
{
	DIR *fds = opendir("/proc/self/fd");
	int fd = 0;

	while (fds && (fd = dir_next_number(fds)) && !adds_to(fd, file))
		;
	if (fds)
		closedir(fds);
	return fd ? fd : -1;
}

/*
 * The inherited descriptor through which to write to @path, or -1. Opening /dev/stdout anew would
 * give a second offset into a regular file, without O_APPEND, and fails for a socket.
 */
static int find_inherited(const char *path)
{
	struct stat file, name;
	int fd = -1;

	if (stat(path, &file) || (!S_ISREG(file.st_mode) && !S_ISSOCK(file.st_mode)))
		return -1;
	/* Others count only behind a link such as /dev/fd/3: one may be open just as a lock. */
	if (!lstat(path, &name) && S_ISLNK(name.st_mode))
		fd = find_adding_descriptor(&file);
	for (int standard = STDOUT_FILENO; fd < 0 && standard <= STDERR_FILENO; standard++)
		if (writer_flags(standard, &file) >= 0)
			fd = standard;
	return fd;
}

static bool wants_colour(int fd)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(fd) && !(no_colour && *no_colour) && !(terminal && !strcmp(terminal, "dumb"));
}

/* A file that is published is known by its directory and its name, for it is replaced. */
static int try_publishing(struct destination *destination)
{
	const char *path = destination->report.destination;
	char directory[PATH_MAX];
	int result = path_replace(path, NULL, 0);

	snprintf(directory, sizeof(directory), "%.*s.", (int)(text_basename(path) - path), path);
	return result ? result : stat(directory, &destination->status) ? -errno : 0;
}

/* A stream of its own, so that standard error gets whole tables and not single bytes. */
static int open_stream(struct destination *destination, int standard)
{
	struct report *report = &destination->report;
	int inherited = standard >= 0 ? standard : find_inherited(report->destination);
	int fd = inherited >= 0 ? fcntl(inherited, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) :
				  path_open_output(report->destination, &destination->tentative);

	if (fd < 0)
		return inherited >= 0 ? -errno : fd;
	destination->inherited = inherited >= 0;
	report->file = fstat(fd, &destination->status) ? NULL : fdopen(fd, "w");
	if (!report->file)
		return -errno;
	report->opened = report->file;
	report->colour = wants_colour(fd);
	return 0;
}

static bool is_same_place(const struct destination *a, const struct destination *b)
{
	if (!file_is_same(&a->status, &b->status))
		return false;
	if (a->report.ops->publish)
		return !strcmp(text_basename(a->report.destination),
			       text_basename(b->report.destination));
	return S_ISREG(a->status.st_mode) || (a->standard && b->standard);
}

struct opening {
	struct vec *reports;
	const struct options *options;
	const struct view *const *views;
	const struct stat *const *inputs;
	size_t csv_count;
};

/* Finds the type of record that --table names. Returns 0, or -EINVAL if the run has none such. */
static int find_table(const struct opening *opening, const char *name,
		      const struct record_type **type, struct error *error)
{
	const struct options *options = opening->options;
	const struct view *view = view_with_type(name);
	char remedy[64] = "";

	*type = record_type_of(opening->views, type_named(name));
	if (view && view->options)
		snprintf(remedy, sizeof(remedy), "%s --%s",
			 options->replay ? "save a run with" : "add", view->options->name);
	if (!*type)
		return error_set(error, -EINVAL, remedy, "--table %s: this run has no such records",
				 name);
	if (options->quiet && ((*type)->log || *type == &interval_type))
		return error_set(error, -EINVAL, "leave --summary out of the run",
				 "--table %s: a summary has no such records", name);
	return 0;
}

/* Gives a report of a run its views, and refuses it if the run lacks what it is made of. */
static int fit_run(const struct opening *opening, struct destination *destination,
		   struct error *error)
{
	const struct options *options = opening->options;
	const struct report *report = &destination->report;
	bool profiled = record_type_of(opening->views, T_stack);

	/* A page always has the spawn tree, which needs only the `process` records. */
	views_choose(report->ops == &html_report ? view_bit(VIEW_TREE) : 0, opening->views,
		     destination->views);
	if (report->ops == &folded_report && !profiled && !record_type_of(opening->views, T_call))
		return error_set(error, -EINVAL,
				 options->replay ? "save a run with --calls or --profile" :
						   "add --calls or --profile",
				 "-o %s: this run has no call tree to fold, and no profile",
				 report->destination);
	if (report->ops == &pprof_report && !profiled)
		return error_set(error, -EINVAL,
				 options->replay ? "save a run with --profile" : "add --profile",
				 "-o %s: this run has no profile", report->destination);
	return 0;
}

static int fit_comparison(const struct opening *opening, struct destination *destination,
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
static int fit_format(struct opening *opening, struct destination *destination, struct error *error)
{
	const struct options *options = opening->options;
	struct report *report = &destination->report;
	const struct vec *tables = &options->tables;
	int result = (options->compare ? fit_comparison : fit_run)(opening, destination, error);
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

static int refuse_input(const char *path, const char *input, struct error *error)
{
	return input ? error_set(error, -EINVAL, "write to another file", "%s is %s", path, input) :
		       0;
}

static int spare_inputs(const struct opening *opening, const char *path, struct error *error)
{
	struct stat file;

	if (stat(path, &file) || !S_ISREG(file.st_mode))
		return 0;
	return refuse_input(path, input_of_run(opening->options, opening->inputs, path, &file),
			    error);
}

/* A format that is published cannot be appended: it removes its draft, and renames over @path. */
static int spare_from_rename(const struct opening *opening, const char *path, struct error *error)
{
	char draft[PATH_MAX];
	struct stat file;

	if (!stat(path, &file) && (adds_to(STDOUT_FILENO, &file) || adds_to(STDERR_FILENO, &file)))
		return error_set(error, -EINVAL, "give the metrics a file of their own",
				 "%s would be replaced, and standard output or error appends to it",
				 path);
	snprintf(draft, sizeof(draft), "%s" DRAFT_SUFFIX, path);
	return spare_inputs(opening, draft, error);
}

static int refuse_path(const char *path, int code, struct error *error)
{
	if (code == -EFOREIGN_LINK)
		return error_set(
			error, -EINVAL, "give -o the file's real path, or a new name",
			"cannot write to %s: another user could have made a link in that path",
			path);
	return error_set(error, -EINVAL, "give -o a file in a directory that you can write to",
			 "cannot write to %s: %s", path, strerror(-code));
}

/* Refuses a path that would take the report somewhere else, or replace what the run needs. */
static int check_path(const struct opening *opening, const char *path, bool replacing,
		      struct error *error)
{
	int result = path_check(path, replacing);

	if (result)
		return refuse_path(path, result, error);
	/* A file that is only added to loses nothing. */
	if (replacing || find_inherited(path) < 0)
		result = spare_inputs(opening, path, error);
	return !result && replacing ? spare_from_rename(opening, path, error) : result;
}

/* The terminal at which a command was typed may show its arguments. Returns 0 or -ENOMEM. */
static int reveal_args(struct report *report, const struct target_spec *target)
{
	if (!target_omits_args(target) || !report->file || !isatty(fileno(report->file)))
		return 0;
	report->omitted_args =
		command_line_quote((const char *const *)target->words + 1, target->word_count - 1);
	return report->omitted_args ? 0 : -ENOMEM;
}

/* Adds a report on the file at @path or, if that is not negative, on @standard. */
static int add(struct opening *opening, const struct report_ops *format, const char *path,
	       int standard, struct error *error)
{
	struct destination *destination = vec_push_new(opening->reports, sizeof(*destination));
	const struct options *options = opening->options;
	int result;

	if (!destination)
		return error_no_memory(error);
	if (standard >= 0)
		path = standard == STDOUT_FILENO ? "standard output" : "standard error";
	destination->standard = standard >= 0;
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
	result = destination->report.state ? fit_format(opening, destination, error) :
					     error_no_memory(error);
	if (!result && standard < 0)
		result = check_path(opening, path, format->publish, error);
	if (result)
		return result;
	result = format->publish ? try_publishing(destination) : open_stream(destination, standard);
	if (result)
		return refuse_path(path, result, error);
	if (reveal_args(&destination->report, &options->target))
		return error_no_memory(error);
	/* Standard output can be that file too. */
	if (S_ISREG(destination->status.st_mode))
		return refuse_input(
			path, input_saved(options, opening->inputs, &destination->status), error);
	return 0;
}

static int add_output(struct opening *opening, const char *path, struct error *error)
{
	const struct vec *reports = opening->reports;
	int result = add(opening, format_of(opening->options, path), path,
			 strcmp(path, "-") ? -1 : STDOUT_FILENO, error);

	for (size_t i = 0; !result && i + 1 < reports->count; i++)
		if (is_same_place(reports->items[i], reports->items[reports->count - 1]))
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

int outputs_open(struct vec *reports, const struct options *options,
		 const struct view *const *views, const struct stat *const *inputs,
		 struct error *error)
{
	struct opening opening = { reports, options, views, inputs };
	bool command = options->target.kind == TARGET_COMMAND, banner_shown = false;
	const struct destination *destination;
	const char *path;
	int result = 0;

	vec_for_each(path, &options->outputs)
		result = result ? result : add_output(&opening, path, error);
	if (!options->outputs.count)
		result = add(&opening, format_of(options, "-"), NULL,
			     command && !options->format ? STDERR_FILENO : STDOUT_FILENO, error);
	if (!result)
		result = check_tables(&opening, error);
	if (!result)
		formats_warn(options);
	vec_for_each(destination, reports)
		banner_shown |= destination->standard && destination->report.ops == &text_report;
	if (result || command || inputs || (banner_shown && !options->quiet))
		return result;
	return add(&opening, &banner_report, NULL, STDERR_FILENO, error);
}

int outputs_commit(const struct vec *reports, struct error *error)
{
	struct destination *destination;

	vec_for_each(destination, reports) {
		destination->tentative = false;
		if (!destination->inherited && S_ISREG(destination->status.st_mode) &&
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
		if (destination->tentative)
			path_remove(report->destination);
		free(report->omitted_args);
	}
	vec_clear(reports, free);
	return closed;
}
