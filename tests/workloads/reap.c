// SPDX-License-Identifier: MIT
/*
 * reap FILE COMMAND...: runs it, and writes the CPU time that wait4 gives for it, in nanoseconds.
 */
#include <sys/resource.h>
#include <sys/wait.h>

#include "workload.h"

int main(int argc, char **argv)
{
	FILE *file = argc > 2 ? fopen(argv[1], "we") : NULL;
	struct rusage usage;
	int status;

	require(file != NULL, "usage: reap FILE COMMAND...");
	if (!fork())
		require(!execvp(argv[2], argv + 2), argv[2]);
	require(wait4(-1, &status, 0, &usage) > 0, "wait4");
	fprintf(file, "%lld\n",
		(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 * MS +
			(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000);
	return fclose(file) || status;
}
