// SPDX-License-Identifier: MIT
#include "cli/histograms.h"

#include <string.h>

#include "util/duration.h"

#define EXAMPLE "write it like 0,2ms,50us"

/* Reads one time, and steps over the comma after it. Only a zero needs no unit. */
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
	const char *rest = text;

	if (strchr(text, '='))
		return error_set(error, -EINVAL, EXAMPLE, "--lhist %s: this run has no stages",
				 text);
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

int choose_histograms(struct options *options, struct error *error)
{
	const char *text;

	vec_for_each(text, &options->lhists) {
		if (read_scale(text, &options->scale, error))
			return -EINVAL;
	}
	if ((options->hist || options->lhists.count) && !options->syscalls &&
	    !options->functions.count)
		return error_set(error, -EINVAL, "add --syscalls or --func",
				 "--%s has no latencies to draw", options->hist ? "hist" : "lhist");
	return 0;
}
