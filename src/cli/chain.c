// SPDX-License-Identifier: MIT
#include "cli/chain.h"

#include <string.h>

#include "account/chain.h"
#include "names/probe_spec.h"
#include "util/text.h"

/* One byte over the limit, to detect a file that is too long. */
#define READ_SIZE (MAX_SPECS_SIZE + 1)

/* A comment may be in any encoding, because the parser skips it. */
static bool is_utf8_but_for_comments(const char *text, size_t size)
{
	for (struct word line = { text }; text_next_word(&line, "\r\n");)
		if (!text_is_utf8(line.start, strcspn(line.start, "#\r\n")))
			return false;
	return strlen(text) >= size;
}

static int read_file(const char *path, struct vec *steps, struct error *error)
{
	static char text[READ_SIZE + 1];
	FILE *file = fopen(path, "re");
	size_t size = file ? fread(text, 1, READ_SIZE, file) : 0;
	int result;

	if (!file || ferror(file))
		result = error_set(error, -EINVAL, "give @ and the path of a chain file",
				   "cannot read %s: %s", path, strerror(errno));
	else if (size < READ_SIZE && !is_utf8_but_for_comments(text, size))
		result = error_set(error, -EINVAL, CONVERT_TO_UTF8, "%s is not UTF-8 text", path);
	else
		result = probe_steps_parse(text, size, path, steps, error);
	if (file)
		fclose(file);
	return result;
}

static int read_counts(struct options *options, struct error *error)
{
	const char *text;

	if (options->config.settings.counts.count > MAX_COUNTS)
		return error_set(error, -EINVAL, "join some with commas",
				 "--count is given more than the limit of %d times", MAX_COUNTS);
	vec_for_each(text, &options->config.settings.counts) {
		size_t before = options->counted.count;
		int result =
			probe_steps_parse(text, strlen(text), "--count", &options->counted, error);

		if (result)
			return result;
		if (options->counted.count != before + 1)
			return error_set(error, -EINVAL, "give one probe, such as kprobe:vfs_write",
					 "--count '%s': not a probe", text);
	}
	return 0;
}

int read_steps_and_counts(struct options *options, struct error *error)
{
	const char *text = options->config.settings.steps, *origin;
	struct vec *steps = &options->steps;
	int result;

	if (!text)
		return read_counts(options, error);
	origin = *text == '@' ? text + 1 : "--chain";
	result = *text == '@' ? read_file(origin, steps, error) :
				probe_steps_parse(text, strlen(text), origin, steps, error);
	if (!result && steps->count < 2)
		return error_set(error, -EINVAL, "part them with -> or put each on a line",
				 "%s has %s, and a chain needs two", origin,
				 steps->count ? "one step" : "no step");
	return result ? result : read_counts(options, error);
}

int stage_scale_index(const char *text, size_t step_count, struct error *error)
{
	char *end;
	unsigned long stage = strtoul(text, &end, 10);

	if (!strchr(text, '='))
		return 0;
	if (!step_count)
		return error_set(error, -EINVAL, "add --chain, or leave STAGE= out",
				 "--lhist %s: this run has no stages", text);
	if (!strncmp(text, "total=", strlen("total=")))
		return (int)stage_scale(STAGE_TOTAL);
	if (*end != '=' || stage < 1 || stage >= step_count)
		return error_set(error, -EINVAL, "give a stage's number, or total",
				 "--lhist %s: the chain's stages are 1 to %zu", text,
				 step_count - 1);
	return (int)stage_scale((u32)stage);
}
