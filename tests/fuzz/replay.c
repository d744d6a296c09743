// SPDX-License-Identifier: MIT
/* Takes the input for a saved run, draws it in every format, cuts it down and compares it. */
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/compare.h"
#include "cli/parse.h"
#include "cli/replay.h"

#define COMPARISON_OUTPUTS 4 /* a comparison has only the first so many */

static char directory[] = "/dev/shm/procstat-fuzz-XXXXXX";
static const char *const outputs[] = { "a.txt", "a.jsonl", "a.csv", "a.html", "a.prom", "a.stap" };

static void clean_up(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++) {
		char path[64];

		snprintf(path, sizeof(path), "%s/%s", directory, outputs[i]);
		unlink(path);
	}
	rmdir(directory);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	return !mkdtemp(directory) || atexit(clean_up);
}

/* Runs @command with @words and then the first @output_count of the outputs. */
static void run(int (*command)(struct options *), char **words, size_t output_count)
{
	char paths[ARRAY_SIZE(outputs)][64], *argv[16] = { "procstat" };
	struct options options;
	struct error error;
	int argc = 1;

	while (*words)
		argv[argc++] = *words++;
	for (size_t i = 0; i < output_count; i++) {
		snprintf(paths[i], sizeof(paths[i]), "-o%s/%s", directory, outputs[i]);
		argv[argc++] = paths[i];
	}
	if (options_parse(&options, argc, argv, &error))
		abort();
	command(&options);
	options_release(&options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("run", 0);
	char input[32];

	snprintf(input, sizeof(input), "/proc/self/fd/%d", fd);
	if (write(fd, data, size) != (ssize_t)size)
		abort();
	run(replay_file, (char *[]){ "--replay", input, "--format=stap", "--hist", "--tree", NULL },
	    ARRAY_SIZE(outputs));
	run(replay_file, (char *[]){ "--replay", input, "--from=1s", "--to=4s", NULL },
	    COMPARISON_OUTPUTS);
	run(compare_files, (char *[]){ "--compare", input, input, "--fail-over=1", NULL },
	    COMPARISON_OUTPUTS);
	close(fd);
	return 0;
}
