// SPDX-License-Identifier: MIT
#include "cli/replay.h"

#include "cli/outputs.h"
#include "cli/saved.h"
#include "cli/views.h"
#include "records/framing.h"
#include "run/output.h"

/* Settings that the command line does not give are taken from the saved run. */
static int draw(struct replay *replay, struct options *options, struct error *error)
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
