// SPDX-License-Identifier: MIT
/* Calls into libshelf, which it finds beside itself, and into the C library. */
#include "../workload.h"

int shelf_fetch(int n), shelf_fetch_1(int n), shelf_count(int n);

__asm__(".symver shelf_fetch_1, shelf_fetch@SHELF_1");

int main(int argc, char **argv)
{
	size_t (*volatile measure)(const char *text, const char *set) = strspn;

	say_and_wait("ready");
	for (int i = 0; i < 30; i++) {
		shelf_fetch(i);
		shelf_count(i);
		measure(argv[0], "/");
		if (i < 10)
			shelf_fetch_1(i);
	}
	say_and_wait("done");
	return 0;
}
