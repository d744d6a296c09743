// SPDX-License-Identifier: MIT
#include "cli/chain.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "names/probe_spec.h"
#include "util/stream.h"

/* One byte over the limit, to detect a file that is too long. */
#define READ_SIZE (MAX_CHAIN_SIZE + 1)

static int read_file(const char *path, struct vec *steps, struct error *error)
{
	char *text = malloc(READ_SIZE);
	int fd = text ? open(path, O_RDONLY | O_CLOEXEC) : -1, result;
	FILE *file = fd < 0 ? NULL : stream_open_text(fd);
	size_t size = file ? fread(text, 1, READ_SIZE, file) : 0;

	if (file && !ferror(file))
		result = probe_steps_parse(text, size, path, steps, error);
	else if (errno == EILSEQ)
		result = error_set(error, -EINVAL, "save it as plain text in UTF-8",
				   "%s begins as UTF-16, and is not", path);
	else
		result = error_set(error, -EINVAL, "give @ and the path of a chain file",
				   "cannot read %s: %s", path, strerror(errno));
	if (file)
		fclose(file);
	if (fd >= 0)
		close(fd);
	free(text);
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

int read_chain(struct options *options, struct error *error)
{
	const char *chain = options->config.settings.steps;
	int result = !chain	   ? 0 :
		     *chain == '@' ? read_file(chain + 1, &options->steps, error) :
				     probe_steps_parse(chain, strlen(chain), "--chain",
						       &options->steps, error);

	if (!result && chain && options->steps.count < 2)
		return error_set(error, -EINVAL, "part them with -> or put each on a line",
				 "%s has %s, and a chain needs two",
				 *chain == '@' ? chain + 1 : "--chain",
				 options->steps.count ? "one step" : "no step");
	return result ? result : read_counts(options, error);
}
