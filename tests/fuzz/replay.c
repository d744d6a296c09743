// SPDX-License-Identifier: MIT
/* Takes the input for a saved run, and draws it in every format. */
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/parse.h"
#include "cli/replay.h"

static char directory[] = "/dev/shm/procstat-fuzz-XXXXXX";
static const char *const outputs[] = { "a.txt", "a.jsonl", "a.csv", "a.prom", "a.html", "a.stap" };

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char input[32], paths[ARRAY_SIZE(outputs)][64];
	char *argv[16] = { "procstat", "--replay", input, "--format=stap", "--hist", "--tree" };
	int fd = memfd_create("run", 0), argc = 6;
	struct options options;
	struct error error;

	snprintf(input, sizeof(input), "/proc/self/fd/%d", fd);
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++) {
		snprintf(paths[i], sizeof(paths[i]), "-o%s/%s", directory, outputs[i]);
		argv[argc++] = paths[i];
	}
	if (write(fd, data, size) != (ssize_t)size || options_parse(&options, argc, argv, &error))
		abort();
	replay_file(&options);
	options_release(&options);
	close(fd);
	return 0;
}
