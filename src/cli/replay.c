// SPDX-License-Identifier: MIT
#include "cli/replay.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/outputs.h"
#include "cli/views.h"
#include "replay/replay.h"

/* Settings that the command line does not give are taken from the saved run. */
static int draw(struct replay *replay, struct options *options, const struct stat *input,
		struct error *error)
{
	const struct view *views[MAX_VIEWS];
	struct vec reports = { 0 };
	struct output output;
	int result;

	if (!options->top_given && replay->top.state == VALUE_SET)
		options->top = min_u64(replay->top.number, INT32_MAX);
	options->hist |= replay->histograms;
	options->quiet |= replay->quiet;
	views_choose(options->config.views, replay->views, views);
	output_init(&output, &reports, options->quiet);
	result = output_analyse(&output, views) ?
			 error_no_memory(error) :
			 outputs_open(&reports, options, views, input, error);
	if (!result)
		result = outputs_commit(&reports, error);
	if (!result)
		result = replay_render(replay, &output, error);
	if (result)
		error_print(error);
	output_release(&output);
	return outputs_close(&reports) && !output.failed ? result : -EIO;
}

int replay_file(struct options *options)
{
	bool standard = !strcmp(options->replay, "-");
	struct replay replay = { .reader = { standard ? "standard input" : options->replay,
					     standard ? dup(STDIN_FILENO) :
							open(options->replay,
							     O_RDONLY | O_CLOEXEC | O_NOCTTY),
					     all_views } };
	struct error error;
	struct stat input;
	int result;

	signal(SIGXFSZ, SIG_IGN);
	/* With one output, a reader that has seen enough ends the replay quietly, like cat. */
	if (options->outputs.count > 1)
		signal(SIGPIPE, SIG_IGN);
	if (replay.reader.fd < 0 || fstat(replay.reader.fd, &input))
		result = error_set(&error, -EINVAL, "give --replay the path of a saved .jsonl run",
				   "cannot read %s: %s", replay.reader.name, strerror(errno));
	else
		result = replay_survey(&replay, &error);
	if (result)
		error_print(&error);
	else
		result = draw(&replay, options, &input, &error);
	reader_release(&replay.reader);
	if (replay.reader.fd >= 0)
		close(replay.reader.fd);
	return result;
}
