// SPDX-License-Identifier: MIT
/*
 * calls MODE [COUNT]: makes system calls of a known number, length and outcome. It works again for
 * each line.
 */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>

#include "sandbox.h"

#define MAX_THREADS 256
#define NAPS 200

static long count;
static int ends[2];

/* Every tenth turn also makes a call that fails. */
static void *flood_cpu(void *cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET((long)cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (long i = 0; i < count; i++) {
		syscall(SYS_getppid);
		if (i % 10 == 0)
			syscall(SYS_fchdir, -1);
	}
	return NULL;
}

static void flood(void)
{
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	pthread_t threads[MAX_THREADS];

	cpus = cpus < MAX_THREADS ? cpus : MAX_THREADS;
	for (long cpu = 0; cpu < cpus; cpu++)
		require(!pthread_create(&threads[cpu], NULL, flood_cpu, (void *)cpu), "thread");
	for (long cpu = 0; cpu < cpus; cpu++)
		pthread_join(threads[cpu], NULL);
	printf("threads %ld\n", cpus);
}

/* Two naps in a hundred are long. Each is timed here too. */
static void naps(void)
{
	long long lengths[NAPS];

	for (int i = 0; i < NAPS; i++) {
		struct timespec nap = { 0, (i % 50 == 7 ? 40 : 2 + i % 3) * MS };
		long long began = now();

		syscall(SYS_nanosleep, &nap, NULL);
		lengths[i] = now() - began;
	}
	for (int i = 0; i < NAPS; i++)
		printf("nap%d %lld\n", i, lengths[i]);
}

static void wake_reader(int signal)
{
	require(write(ends[1], "", 1) == 1, "write");
}

/*
 * One readv blocks, is cut short by a signal, and is restarted. One getrandom keeps the CPU busy.
 */
static void blocked(void)
{
	static char noise[8 << 20];
	struct itimerval timer = { .it_value = { 0, 300000 } };
	long long began = now(), cpu;
	char byte;

	require(!pipe(ends), "pipe");
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = wake_reader, .sa_flags = SA_RESTART },
		  NULL);
	setitimer(ITIMER_REAL, &timer, NULL);
	require(syscall(SYS_readv, ends[0], &(struct iovec){ &byte, 1 }, 1) == 1, "readv");
	printf("blocked_ns %lld\n", now() - began);
	cpu = now_on(CLOCK_THREAD_CPUTIME_ID);
	require(syscall(SYS_getrandom, noise, sizeof(noise), 0) == sizeof(noise), "getrandom");
	printf("busy_ns %lld\n", now_on(CLOCK_THREAD_CPUTIME_ID) - cpu);
}

static void odd(void)
{
#ifdef __x86_64__
	/* 20 is getpid to a 32-bit program, and writev to this one. */
	for (int i = 0; i < 3; i++) {
		long number = 20;

		__asm__ volatile("int $0x80" : "+a"(number) : : "memory", "r8", "r9", "r10", "r11");
		require(number == getpid(), "a 32-bit getpid");
	}
#endif
	syscall(SYS_writev, -1, NULL, 0);
	syscall(9999);
	syscall(0x12345678);
	syscall(SYS_chdir, "/no/such");
	syscall(SYS_chdir, "/dev/null");
	syscall(SYS_chdir, "/dev/null");
	syscall(SYS_chdir, "/");
	filter_call(SYS_getsid, SECCOMP_RET_ERRNO | EACCES);
	require(syscall(SYS_getsid, 0) < 0, "a denial");
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "flood", flood }, { "naps", naps }, { "blocked", blocked }, { "odd", odd }, { 0 },
	};
	void (*work)(void) = mode_named(modes, argc > 1 ? argv[1] : "");

	count = argc > 2 ? number(argv[2]) : 0;
	say_and_wait("ready");
	do {
		work();
		say_and_wait("done");
	} while (!feof(stdin));
	return 0;
}
