// SPDX-License-Identifier: MIT
#include <unistd.h>

__attribute__((noinline)) int nap(void)
{
	return usleep(500000) != 0;
}

int main(void)
{
	return 2 * nap();
}
