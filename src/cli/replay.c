// SPDX-License-Identifier: MIT
#include "cli/replay.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "cli/outputs.h"
#include "cli/views.h"
#include "records/framing.h"
#include "run/output.h"

int saved_open(struct replay *replay, const char *path, struct options *options,
	       struct error *error)
{
	bool standard = !strcmp(path, "-");
	struct reader *reader = &replay->reader;
	struct stat *status = vec_push_new(&options->saved, sizeof(*status));
	int fd;

	*replay = (struct replay){ .excerpt = options->excerpt };
	if (!status)
		return error_no_memory(error);
	reader->name = standard ? "standard input" : path;
	reader->views = all_views;
	signal(SIGXFSZ, SIG_IGN);
	/* With one output, a reader that has seen enough ends the replay quietly, like cat. */
	if (options->outputs.count > 1)
		signal(SIGPIPE, SIG_IGN);
	fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	reader->text = fd < 0 ? NULL : fdopen(fd, "r");
	if (!reader->text || fstat(fd, status))
		return error_set(error, -EINVAL, "give the path of a saved .jsonl run",
				 "cannot read %s: %s", reader->name, strerror(errno));
	return replay_survey(replay, error);
}

/* Settings that the command line does not give are taken from the saved run. */
static int draw(struct replay *replay, struct options *options, struct error *error)
{
	const struct view *views[MAX_VIEWS];
	struct vec reports = { 0 };
	struct output output;
	int result;

	if (options->live && !replay->intervals) {
		error_set(error, -EINVAL, "leave out --live", "%s has no intervals to browse",
			  replay->reader.name);
		error_print(error);
		return -EINVAL;
	}
	if (!options->top_given && replay->top.state == VALUE_SET)
		options->top = min_u64(replay->top.number, INT32_MAX);
	options->hist |= replay->histograms;
	options->quiet |= replay->quiet;
	for (const struct view *const *view = replay->views; *view; view++)
		if ((*view)->needs & NEEDS_STACKS && excerpt_is_asked(&replay->excerpt) &&
		    !replay->has_definitions)
			notice("the profile is left out, because it was saved only for the whole run");
	views_choose(options->config.views, replay->views, views);
	output_init(&output, &reports, options->quiet);
	result = output_analyse(&output, views) ? error_no_memory(error) :
						  outputs_open(&reports, options, views, error);
	if (!result)
		result = destinations_commit(&reports, error);
	if (!result)
		result = replay_render(replay, &output.sink, &output.date, error);
	if (!result)
		output_flush(&output);
	if (result)
		error_print(error);
	output_release(&output);
	return destinations_close(&reports) && !output.failed ? result : -EIO;
}

int replay_file(struct options *options)
{
	struct replay replay;
	struct error error;
	int result = saved_open(&replay, options->replay, options, &error);

	if (result)
		error_print(&error);
	else
		result = draw(&replay, options, &error);
	reader_release(&replay.reader);
	return result;
}
