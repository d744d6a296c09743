// SPDX-License-Identifier: MIT
/*
 * callers: obeys one command on each line. After each it says its "pid", its "calls" of
 * callers_step() so far, whether that function's code is "probed", and "done".
 *
 *   call  calls the function 100 times
 *   spin  starts two more threads that call it without pause, until "stop"
 *   fork  forks a child that obeys in its place, until "exit"
 *   look  does nothing
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "workload.h"

#define MOST_SPINNERS 16

extern const char __executable_start[]; // NOLINT(bugprone-reserved-identifier,cert-dcl*)
static atomic_long calls;
static atomic_int spinning;
static volatile int one = 1;

__attribute__((noinline)) void callers_step(void)
{
	/* The kernel cannot probe a locked instruction, so the function begins with another. */
	calls += one;
}

static void *spin(void *unused)
{
	while (spinning)
		callers_step();
	return NULL;
}

static int is_probed(void)
{
	const char *code = (const char *)callers_step;
	int file = open("/proc/self/exe", O_RDONLY);
	char original[8];

	require(pread(file, original, sizeof(original), code - __executable_start) > 0, "pread");
	close(file);
	return memcmp(original, code, sizeof(original)) != 0;
}

static void obey(const char *line)
{
	static pthread_t spinners[MOST_SPINNERS];
	static int started;

	if (!strcmp(line, "call\n")) {
		for (int i = 0; i < 100; i++)
			callers_step();
	} else if (!strcmp(line, "spin\n")) {
		spinning = 1;
		for (int i = 0; i < 2 && started < MOST_SPINNERS; i++)
			require(!pthread_create(&spinners[started++], NULL, spin, NULL),
				"pthread_create");
	} else if (!strcmp(line, "stop\n")) {
		spinning = 0;
		while (started)
			pthread_join(spinners[--started], NULL);
	} else if (!strcmp(line, "fork\n")) {
		if (fork())
			wait(NULL);
	} else if (!strcmp(line, "exit\n")) {
		_exit(0);
	}
}

int main(void)
{
	char line[16];

	setvbuf(stdin, NULL, _IONBF, 0);
	puts("ready");
	while (!fflush(stdout) && fgets(line, sizeof(line), stdin)) {
		obey(line);
		printf("pid %d\ncalls %ld\nprobed %d\ndone\n", getpid(), (long)calls, is_probed());
	}
	return 0;
}
