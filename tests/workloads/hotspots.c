// SPDX-License-Identifier: MIT
/* Code whose profile is known. It is built with no frame pointers. Usage: hotspots MODE MS */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

#define OWN_FRAME __attribute__((noinline))
#define US 1000LL
#define LEAST_CHILDREN 50
#define SECRET "\x78\x56\x34\x12\x5e\xc7\xe7\x5e"

static long long run_ns;
static unsigned int seed = 1;
static volatile long sink;

/* Uses @ns of CPU time, so that it gets its samples on a busy machine too. */
static inline __attribute__((always_inline)) void spin(long long ns)
{
	long long end = now_on(CLOCK_THREAD_CPUTIME_ID) + ns;

	/* Reading that clock is a system call, so it is done once a millisecond. */
	for (; ns > 0; ns = end - now_on(CLOCK_THREAD_CPUTIME_ID))
		for (long long until = now() + (ns < MS ? ns : MS); now() < until;)
			for (int i = 0; i < 5000; i++)
				sink += i;
}

OWN_FRAME void hot(long long ns)
{
	spin(ns);
}

OWN_FRAME void warm(long long ns)
{
	spin(ns);
}

OWN_FRAME void nap(long long ns)
{
	nanosleep(&(struct timespec){ ns / 1000000000, ns % 1000000000 }, NULL);
}

/* Rounds differ in length, so that no sampling rate keeps step with them. */
OWN_FRAME void serve(void)
{
	long long spent[3] = { 0 }, began = now(), last = began;
	void (*const parts[])(long long ns) = { hot, warm, nap };

	while (last - began < run_ns) {
		long long unit = 2000 * US + rand_r(&seed) % (6000 * US);

		for (int part = 0; part < 3; part++) {
			long long before = last;

			parts[part](part ? unit : 3 * unit);
			last = now();
			spent[part] += last - before;
		}
	}
	printf("hot %lld\nwarm %lld\nnap %lld\n", spent[0], spent[1], spent[2]);
}

static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t both;

OWN_FRAME void *lock_forwards(void *unused)
{
	pthread_mutex_lock(&locks[0]);
	pthread_barrier_wait(&both);
	pthread_mutex_lock(&locks[1]);
	return NULL;
}

OWN_FRAME void *lock_backwards(void *unused)
{
	pthread_mutex_lock(&locks[1]);
	pthread_barrier_wait(&both);
	pthread_mutex_lock(&locks[0]);
	return NULL;
}

OWN_FRAME void deadlock(void)
{
	pthread_t thread;

	pthread_barrier_init(&both, NULL, 2);
	pthread_create(&thread, NULL, lock_forwards, NULL);
	pthread_create(&thread, NULL, lock_backwards, NULL);
}

OWN_FRAME void on_signal(int signal)
{
	hot(run_ns);
}

OWN_FRAME void signalled(void)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
}

/* The pages in the middle of its frame are never used, and so cannot be read. */
OWN_FRAME void wide(void)
{
	volatile char frame[150 << 10];

	frame[0] = 1;
	hot(run_ns / 2);
	nap(run_ns / 2 + frame[0]);
}

OWN_FRAME void descend(int depth) // NOLINT(misc-no-recursion)
{
	if (depth)
		descend(depth - 1);
	else
		hot(run_ns);
}

OWN_FRAME void deep(void)
{
	descend(1000);
}

/* Its own return address is among the words that it hides. */
OWN_FRAME void secret(void)
{
	char *volatile frame = __builtin_frame_address(0), saved[16];

	memcpy(saved, frame, sizeof(saved));
	memcpy(frame, SECRET SECRET, sizeof(saved));
	hot(run_ns / 2);
	nap(run_ns / 2);
	memcpy(frame, saved, sizeof(saved));
}

/* Runs in the vDSO, the PLT and the kernel. */
OWN_FRAME void clocks(void)
{
	for (long long until = now() + run_ns; now() < until;)
		if (!(++sink % 16))
			getppid();
}

/* The program is not linked with the library. */
OWN_FRAME void late_library(void)
{
	void *library = dlopen("libm.so.6", RTLD_NOW);
	double (*gamma)(double) = (double (*)(double))dlsym(library, "tgamma");

	for (long long until = now() + run_ns; now() < until;)
		for (int i = 0; i < 1000; i++)
			sink += (long)gamma(1.5 + i % 9);
}

OWN_FRAME void brief(void)
{
	hot(run_ns);
	exit(0);
}

/* Each child runs this program for 3 ms. */
OWN_FRAME void build(void)
{
	long long until = now() + run_ns;

	for (int children = 0; children < LEAST_CHILDREN || now() < until; children++) {
		if (!fork())
			execl("/proc/self/exe", "hotspots", "brief", "3", NULL);
		wait(NULL);
	}
}

/* Copies a function that calls its second argument to anonymous memory, and names it. */
OWN_FRAME void jit(void)
{
#ifdef __x86_64__
	/* push %rbp; mov %rsp, %rbp; call *%rsi; pop %rbp; ret */
	const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3 };
#else
	/* stp x29, x30, [sp, -16]!; mov x29, sp; blr x1; ldp x29, x30, [sp], 16; ret */
	const unsigned int code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0 };
#endif
	char *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	FILE *map;

	memcpy(memory, code, sizeof(code));
	__builtin___clear_cache(memory, memory + sizeof(code));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	for (int round = 0; round < 2; round++) {
		fprintf(map, "%p %zx JS:*%s <b>;\n", memory, sizeof(code), round ? "new" : "old");
		fflush(map);
		((void (*)(long long, void (*)(long long)))memory)(run_ns / 2, hot);
	}
	nap(500 * MS); /* long enough for a sample, even if procstat has to wait for a CPU */
	unlink(path);
}

/* Says how many millionths of the time were taken from a loop that only reads the clock. */
OWN_FRAME void gaps(void)
{
	long long began = now(), last = began, lost = 0;

	do {
		long long turn = now() - last;

		last += turn;
		lost += turn > US ? turn : 0;
	} while (last - began < run_ns);
	printf("lost %.0f\n", 1e6 * (double)lost / (double)(last - began));
}

static int pipes[2][2];

OWN_FRAME void await_question(void)
{
	char byte;

	if (read(pipes[0][0], &byte, 1) < 1)
		pthread_exit(NULL);
}

OWN_FRAME void await_answer(void)
{
	char byte;

	if (read(pipes[1][0], &byte, 1) < 1)
		abort();
}

OWN_FRAME void *answer(void *unused)
{
	do
		await_question();
	while (write(pipes[1][1], "", 1) == 1);
	return NULL;
}

/* Two threads whose sleeps last a few microseconds. */
OWN_FRAME void chatter(void)
{
	pthread_t thread;

	if (pipe(pipes[0]) || pipe(pipes[1]) || pthread_create(&thread, NULL, answer, NULL))
		abort();
	for (long long until = now() + run_ns; now() < until && write(pipes[0][1], "", 1) == 1;)
		await_answer();
	close(pipes[0][1]);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "serve", serve },	 { "deadlock", deadlock },
		{ "signal", signalled }, { "wide", wide },
		{ "deep", deep },	 { "secret", secret },
		{ "clocks", clocks },	 { "late", late_library },
		{ "build", build },	 { "brief", brief },
		{ "chatter", chatter },	 { "jit", jit },
		{ "gaps", gaps },	 { 0 },
	};
	void (*work)(void) = mode_named(modes, argc > 2 ? argv[1] : "");

	run_ns = number(argv[2]) * MS;
	if (work != brief)
		say_and_wait("ready");
	work();
	say_and_wait("done");
	return 0;
}
