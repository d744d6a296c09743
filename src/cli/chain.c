// SPDX-License-Identifier: MIT
#include "cli/chain.h"

#include <iconv.h>
#include <string.h>

#include "symbols/spec.h"

/* One byte more than a file may have, to tell that it has more. */
#define READ_SIZE (MAX_CHAIN_SIZE + 1)

/*
 * Windows tools save in UTF-16 with a byte order mark. Returns the new size, or -1 if it is broken.
 */
static ssize_t to_utf8(char *text, size_t size, char *out)
{
	size_t room = 2 * READ_SIZE;
	iconv_t converter;
	bool broken;

	if (size < 2 || size == READ_SIZE ||
	    (memcmp(text, "\xff\xfe", 2) != 0 && memcmp(text, "\xfe\xff", 2) != 0)) {
		memcpy(out, text, size);
		return (ssize_t)size;
	}
	converter = iconv_open("UTF-8", "UTF-16");
	if (converter == (iconv_t)-1)
		return -1;
	broken = iconv(converter, &text, &size, &out, &room) == (size_t)-1;
	iconv_close(converter);
	return broken ? -1 : (ssize_t)(2 * READ_SIZE - room);
}

static int read_file(const char *path, struct vec *steps, struct error *error)
{
	char *text = malloc(3 * READ_SIZE);
	FILE *file = text ? fopen(path, "re") : NULL;
	size_t size = file ? fread(text, 1, READ_SIZE, file) : 0;
	ssize_t converted = text ? to_utf8(text, size, text + READ_SIZE) : 0;
	int result;

	if (!file || ferror(file))
		result = error_set(error, -EINVAL, "give @ and the path of a chain file",
				   "cannot read %s: %s", path, strerror(errno));
	else if (converted < 0)
		result = error_set(error, -EINVAL, "save it as plain text in UTF-8",
				   "%s begins as UTF-16, and is not", path);
	else
		result = spec_parse(text + READ_SIZE, (size_t)converted, path, steps, error);
	if (file)
		fclose(file);
	free(text);
	return result;
}

static int read_counts(struct options *options, struct error *error)
{
	const char *text;

	if (options->counts.count > MAX_COUNTS)
		return error_set(error, -EINVAL, "join some with commas",
				 "--count is given more than the limit of %d times", MAX_COUNTS);
	vec_for_each(text, &options->counts) {
		size_t before = options->counted.count;
		int result = spec_parse(text, strlen(text), "--count", &options->counted, error);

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
	const char *chain = options->chain;
	int result = !chain ? 0 :
		     *chain == '@' ?
			      read_file(chain + 1, &options->steps, error) :
			      spec_parse(chain, strlen(chain), "--chain", &options->steps, error);

	if (!result && chain && options->steps.count < 2)
		return error_set(error, -EINVAL, "part them with -> or put each on a line",
				 "%s has %s, and a chain needs two",
				 *chain == '@' ? chain + 1 : "--chain",
				 options->steps.count ? "one step" : "no step");
	return result ? result : read_counts(options, error);
}
