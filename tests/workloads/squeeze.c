// SPDX-License-Identifier: MIT
/* squeeze MODE COUNT: does something that the kernel makes it wait for, that many times. */
#include <fcntl.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "workload.h"

#define PAGE 4096L
#define FILE_SIZE (24L << 20)
#define BLOCK (16 * PAGE)

static long count;
static int data;
static volatile int finished;

static char *map(size_t size, int flags)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
			    -1, 0);

	require(memory != MAP_FAILED, "mmap");
	return memory;
}

/* It touches each block first inside read(), where a wait for memory looks like one for I/O. */
static void grow(void)
{
	char *memory = map((size_t)(count * BLOCK), 0);
	int zeros = open("/dev/zero", O_RDONLY);

	for (long i = 0; i < count; i++)
		require(read(zeros, memory + i * BLOCK, BLOCK) == BLOCK, "read");
	munmap(memory, (size_t)(count * BLOCK));
}

static void fill_data(void)
{
	static char block[BLOCK] = { 1 };

	data = open("data", O_RDWR | O_CREAT, 0600);
	for (long at = 0; at < FILE_SIZE; at += BLOCK)
		require(write(data, block, BLOCK) == BLOCK, "write");
	require(!fsync(data) && !posix_fadvise(data, 0, 0, POSIX_FADV_DONTNEED) &&
			!posix_fadvise(data, 0, 0, POSIX_FADV_RANDOM),
		"fsync");
}

static void read_at_random(void)
{
	char byte;

	for (long i = 0; i < count; i++)
		require(pread(data, &byte, 1, random() % FILE_SIZE) == 1, "pread");
}

static void await_grace_periods(void)
{
	for (long i = 0; i < count; i++)
		require(!syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0), "membarrier");
}

/* Populating pages holds the address space's lock for reading. */
static void *populate(void *unused)
{
	while (!finished)
		munmap(map(FILE_SIZE, MAP_POPULATE), FILE_SIZE);
	return NULL;
}

static long sleeps_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/* Goes on until it has had to sleep that many times, which takes longer on one CPU. */
static void map_beside_another(void)
{
	pthread_t other;
	long enough;

	require(!pthread_create(&other, NULL, populate, NULL), "pthread_create");
	for (enough = sleeps_so_far() + count; sleeps_so_far() < enough;)
		munmap(map(PAGE, 0), PAGE);
	finished = 1;
	pthread_join(other, NULL);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "grow", grow },
		{ "reread", read_at_random },
		{ "rcu", await_grace_periods },
		{ "mmap", map_beside_another },
		{ 0 },
	};
	void (*work)(void);

	require(argc == 3, "usage: squeeze MODE COUNT");
	work = mode_named(modes, argv[1]);
	count = number(argv[2]);
	if (work == read_at_random)
		fill_data();
	say_and_wait("ready");
	work();
	say_and_wait("done");
	return 0;
}
