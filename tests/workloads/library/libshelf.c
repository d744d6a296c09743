// SPDX-License-Identifier: MIT
/* A library with two versions of one function, an IFUNC, and a function that it does not export. */
static volatile int sink;

__attribute__((noinline)) static int shelf_private(int n)
{
	return sink += n;
}

int shelf_fetch_old(int n)
{
	return sink += n;
}

int shelf_fetch_new(int n)
{
	return shelf_private(n) + 1;
}

__asm__(".symver shelf_fetch_old, shelf_fetch@SHELF_1\n"
	".symver shelf_fetch_new, shelf_fetch@@SHELF_2");

static int count_slowly(int n)
{
	return sink -= n;
}

static int count_quickly(int n)
{
	return sink ^= n;
}

__attribute__((used)) static int (*choose_count(void))(int n)
{
	return sink ? count_slowly : count_quickly;
}

int shelf_count(int n) __attribute__((ifunc("choose_count")));

int shelf_never(void)
{
	return 0;
}
