// SPDX-License-Identifier: MIT
#include "cli/histograms.h"

#include <string.h>

#include "cli/chain.h"
#include "cli/views.h"
#include "util/duration.h"

#define EXAMPLE "write it like 0,2ms,50us"

/* Reads one time and the @ending after it, or returns false. Only a zero needs no unit. */
static bool read_time(const char **text, char ending, u64 *ns)
{
	int length = (int)strcspn(*text, ",");
	uint64_t parsed = 0;
	char word[32];

	if ((*text)[length] != ending ||
	    snprintf(word, sizeof(word), "%.*s", length, *text) >= (int)sizeof(word))
		return false;
	*text += length + 1;
	if (strcmp(word, "0") != 0 && duration_parse(word, 0, &parsed))
		return false;
	*ns = parsed;
	return true;
}

static int read_scale(const char *text, struct linear_scale *scale, struct error *error)
{
	const char *rest = strchr(text, '=') ? strchr(text, '=') + 1 : text;

	if (!read_time(&rest, ',', &scale->min_ns) || !read_time(&rest, ',', &scale->max_ns) ||
	    !read_time(&rest, '\0', &scale->step_ns))
		return error_set(error, -EINVAL, EXAMPLE, "--lhist %s: not three times with units",
				 text);
	if (scale->min_ns >= scale->max_ns || !scale->step_ns)
		return error_set(error, -EINVAL, EXAMPLE,
				 "--lhist %s: MAX must be above MIN, and STEP above zero", text);
	if (linear_steps(*scale) > MAX_LINEAR_STEPS)
		return error_set(error, -EINVAL, "take a longer STEP",
				 "--lhist %s: that is %llu steps, and the limit is %d", text,
				 linear_steps(*scale), MAX_LINEAR_STEPS);
	return 0;
}

static int refuse_without_latencies(const char *option, struct error *error)
{
	const struct view *timing[MAX_VIEWS] = { 0 }, **end = timing;
	char remedy[REMEDY_SIZE];

	/* A view that implies another takes its latencies from that one. */
	for (const struct view *const *view = all_views; *view; view++)
		if ((*view)->needs & NEEDS_LATENCIES && !(*view)->implies)
			*end++ = *view;
	return error_set(error, -EINVAL, views_suggest(remedy, "add", timing),
			 "--%s has no latencies to draw", option);
}

int choose_histograms(struct options *options, struct error *error)
{
	const char *text;

	vec_for_each(text, &options->lhists) {
		int index = stage_scale_index(text, options->steps.count, error);

		if (index < 0 || read_scale(text, &options->config.scales[index], error))
			return -EINVAL;
	}
	for (int index = 1; index < SCALES; index++)
		if (!options->config.scales[index].step_ns)
			options->config.scales[index] = options->config.scales[0];
	/* Requests and calls have histograms by powers of two, and no linear ones. */
	if (!(options->config.needs & NEEDS_LATENCIES) &&
	    (options->lhists.count || (options->hist && options->config.no_requests)))
		return refuse_without_latencies(options->lhists.count ? "lhist" : "hist", error);
	return 0;
}
