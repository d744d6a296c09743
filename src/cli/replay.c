// SPDX-License-Identifier: MIT
#include "cli/replay.h"

#include "cli/outputs.h"
#include "cli/saved.h"
#include "cli/views.h"
#include "records/framing.h"
#include "run/output.h"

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
	if (excerpt_is_asked(&replay->excerpt) && record_type_of(replay->views, T_stack))
		notice("the profile is left out, because it is of the whole run");
	views_choose(options->config.views, replay->views, views);
	output_init(&output, &reports, options->quiet);
	result = output_analyse(&output, views) ?
			 error_no_memory(error) :
			 outputs_open(&reports, options, views,
				      (const struct stat *[]){ input, NULL }, error);
	if (!result)
		result = outputs_commit(&reports, error);
	if (!result)
		result = replay_render(replay, &output.sink, &output.date, error);
	if (!result)
		output_flush(&output);
	if (result)
		error_print(error);
	output_release(&output);
	return outputs_close(&reports) && !output.failed ? result : -EIO;
}

int replay_file(struct options *options)
{
	struct saved_run saved;
	struct error error;
	int result = saved_open(&saved, options->replay, options, &error);

	if (result)
		error_print(&error);
	else
		result = draw(&saved.replay, options, &saved.status, &error);
	reader_release(&saved.replay.reader);
	return result;
}
