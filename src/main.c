// SPDX-License-Identifier: MIT
/* The entry point: reads the command line, then runs, replays, compares, lists or checks. */
#include <fcntl.h>
#include <locale.h>
#include <unistd.h>

#include "cli/backends.h"
#include "cli/check.h"
#include "cli/compare.h"
#include "cli/help.h"
#include "cli/outputs.h"
#include "cli/parse.h"
#include "cli/probes.h"
#include "cli/replay.h"
#include "cli/views.h"
#include "reports/reports.h"
#include "run/ending.h"
#include "run/run.h"
#include "util/file.h"
#include "util/version.h"

#define EXIT_USAGE 2
#define EXIT_WORSE 3
#define EXIT_OWN_FAILURE 125

/* With a command, every lower status could be taken for the command's. */
static int failure_status(const struct options *options, bool usage_error)
{
	if (options->target.kind == TARGET_COMMAND && options->target.word_count)
		return EXIT_OWN_FAILURE;
	return usage_error ? EXIT_USAGE : EXIT_FAILURE;
}

static int measure(struct run *run, const struct options *options, struct error *error)
{
	int result = run_prepare(run, error);

	if (!result)
		result = backend_open(options->backend, run->config, &run->results, &run->source,
				      error);
	if (result)
		return result;
	result = files_spare(FEW_FILES, error);
	if (!result)
		result = destinations_commit(run->reports, error);
	if (!result)
		result = run_measure(run, error);
	run->source->ops->close(run->source);
	return result;
}

static int watch(struct target *target, const struct view *const *views, const struct vec *reports,
		 struct options *options)
{
	struct run run = {
		.config = &options->config,
		.target = target,
		.views = views,
		.all_views = all_views,
		.reports = reports,
		.interval_ns = options->interval_ns,
		.duration_ns = options->duration_ns,
		.quiet = options->quiet,
		.top = options->top,
		.histograms = options->hist,
		.kept_options = options->kept,
		.signals = -1,
	};
	struct error error;
	int result, status;
	bool usage_error;

	options->config.target = target;
	result = probes_plan(options, &error);
	usage_error = result == -EINVAL || result == -ENOEXEC;
	if (!result)
		result = measure(&run, options, &error);
	if (result)
		error_print(&error);
	status = run_finish(&run);
	run_release(&run);
	return result || run.output.failed ? failure_status(options, usage_error) : status;
}

static int open_target(struct target *target, const struct options *options, struct error *error)
{
	int result = files_spare(FEW_FILES, error);

	if (!result)
		result = target_open(target, &options->target, error);
	files_allow_more();
	return result;
}

static int open_and_watch(struct options *options)
{
	struct target target = { .proc = -1, .cgroup = -1 };
	const struct view *views[MAX_VIEWS];
	struct vec reports = { 0 };
	struct error error;
	int result, status;

	options->config.is_saved = outputs_use(options, &json_report);
	if (outputs_use(options, &stap_report))
		options->config.failed = options->config.logs_spawns =
			options->target.seek_command = true;
	views_choose(options->config.views, NULL, views);
	result = outputs_open(&reports, options, views, &error);
	if (!result)
		result = open_target(&target, options, &error);
	if (result) {
		error_print(&error);
		status = target.command.ended ? target.command.status :
						failure_status(options, result == -EINVAL);
	} else {
		status = watch(&target, views, &reports, options);
	}
	target_close(&target);
	return destinations_close(&reports) ? status : failure_status(options, false);
}

static int list(const struct options *options)
{
	struct target target = { .proc = -1, .cgroup = -1 };
	struct error error;
	int result = open_target(&target, options, &error);

	if (!result)
		result = probes_list(options, &target, stdout, &error);
	if (result)
		error_print(&error);
	target_close(&target);
	return result ? failure_status(options, result == -EINVAL || result == -ENOEXEC) :
			EXIT_SUCCESS;
}

/* If one of these were closed, the next file opened would take its number and get its output. */
static void hold_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", (fd == STDERR_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

int main(int argc, char **argv)
{
	struct options options;
	struct error error;
	int status = EXIT_SUCCESS, wrong;

	hold_standard_descriptors();
	setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of characters */
	wrong = options_parse(&options, argc, argv, &error);
	if (options.verbose)
		debug_enable();
	if (wrong) {
		error_print(&error);
		status = EXIT_USAGE;
	} else if (options.action == ACTION_HELP) {
		help_print(stdout);
	} else if (options.action == ACTION_VERSION) {
		puts("procstat " PROCSTAT_VERSION);
	} else if (options.action == ACTION_CHECK) {
		if (backends_check(stdout, &error)) {
			error_print(&error);
			status = EXIT_FAILURE;
		}
	} else if (options.compare) {
		wrong = compare_files(&options);
		status =
			wrong < 0 ? failure_status(&options, wrong == -EINVAL) : wrong * EXIT_WORSE;
	} else if (options.replay) {
		wrong = replay_file(&options);
		status = wrong ? failure_status(&options, wrong == -EINVAL) : EXIT_SUCCESS;
	} else if (options.list) {
		status = list(&options);
	} else {
		status = open_and_watch(&options);
	}
	options_release(&options);
	return fflush(stdout) ? EXIT_FAILURE : status;
}
