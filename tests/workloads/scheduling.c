// SPDX-License-Identifier: MIT
/* scheduling MODE [COUNT]: makes the scheduler do what trips tracers up. It works for each line. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

#define CALLS_A_ROUND 20
#define EXEC_EVERY 10
#define NAP_NS (100 * MS)
#define NAMED_THREADS 3

static long count;

static void spin(void)
{
	spin_until(now() + count * MS);
}

static void become_real_time(void)
{
	require(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }), "SCHED_FIFO");
}

__attribute__((noinline)) void make_calls(void)
{
	for (int call = 0; call < CALLS_A_ROUND; call++)
		getpgid(0);
}

/* Runs a child that exits with @status. Every few rounds the child execs first. */
static void run_child(long round, const char *status)
{
	pid_t pid = fork();

	if (!pid && round % EXEC_EVERY == 0)
		execl("/proc/self/exe", "scheduling", "exit", status, NULL);
	if (!pid)
		_exit((int)number(status));
	require(pid > 0 && waitpid(pid, NULL, 0) == pid, "child");
}

/*
 * A real-time process wakes COUNT times, at any point in the same work by an ordinary one. Each
 * time it calls getpgid() and runs a child that exits with 7.
 */
static void real_time(void)
{
	atomic_bool *over = mmap(NULL, sizeof(*over), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t urgent = fork();
	long rounds = 0;

	if (!urgent) {
		become_real_time();
		for (long round = 0; round < count; round++) {
			usleep(1000 + (useconds_t)(round % 89 * 11));
			make_calls();
			run_child(round, "7");
		}
		*over = true;
		_exit(0);
	}
	for (; !*over; rounds++) {
		make_calls();
		run_child(rounds, "8");
	}
	waitpid(urgent, NULL, 0);
	printf("other_rounds %ld\n", rounds);
}

static void pin(pthread_t thread, int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	require(!pthread_setaffinity_np(thread, sizeof(one), &one), "affinity");
}

static atomic_bool falling_asleep, napper_done;
static long long spun_ns;

/* It overdraws its share of the CPU before each nap, so the kernel delays its dequeue. */
static void *nap(void *unused)
{
	printf("napper %ld\n", syscall(SYS_gettid));
	setpriority(PRIO_PROCESS, 0, 10);
	for (long turn = 0; turn < count; turn++) {
		long long ran = now_on(CLOCK_THREAD_CPUTIME_ID);

		pin(pthread_self(), 0);
		while (now_on(CLOCK_THREAD_CPUTIME_ID) < ran + MS / 2)
			;
		spun_ns += now_on(CLOCK_THREAD_CPUTIME_ID) - ran;
		falling_asleep = true;
		usleep(NAP_NS / 1000);
	}
	napper_done = true;
	return NULL;
}

/* A thread is moved to another CPU just after each of its COUNT naps has begun. */
static void moved_sleeper(void)
{
	long long began = now();
	pthread_t napper;

	pin(pthread_self(), 0);
	require(!pthread_create(&napper, NULL, nap, NULL), "pthread_create");
	while (!napper_done)
		if (atomic_exchange(&falling_asleep, false))
			pin(napper, 1);
	pthread_join(napper, NULL);
	printf("most_wait_ns %lld\n", now() - began - count * NAP_NS - spun_ns);
}

/* Closing files of its own gives even a kernel that does not preempt a place to switch at. */
static void *end_when_told(void *told)
{
	require(!unshare(CLONE_FILES), "unshare");
	sem_wait(told);
	return NULL;
}

/* A thread wakes the one that joins it early in its exit, and then waits COUNT ms behind it. */
static void preempted_exit(void)
{
	pthread_t ending;
	sem_t told;

	sem_init(&told, 0, 0);
	require(!pthread_create(&ending, NULL, end_when_told, &told), "pthread_create");
	become_real_time();
	sem_post(&told);
	pthread_join(ending, NULL);
	spin();
}

/* If the kernel preempts, the parent reaps its child and spins before the child's last switch. */
static void reap_early(void)
{
	pid_t child = fork();

	if (!child) {
		usleep(3 * NAP_NS / 1000);
		_exit(0);
	}
	become_real_time();
	require(waitpid(child, NULL, 0) == child, "waitpid");
	puts("reaped");
	fflush(stdout);
	spin();
}

static void *await_name(void *barrier)
{
	pthread_barrier_wait(barrier);
	spin();
	return NULL;
}

/* The main thread names each of the others, which then spin for COUNT milliseconds. */
static void name_threads(void)
{
	pthread_t threads[NAMED_THREADS];
	pthread_barrier_t named;
	char name[16];

	pthread_barrier_init(&named, NULL, NAMED_THREADS + 1);
	for (int i = 0; i < NAMED_THREADS; i++) {
		snprintf(name, sizeof(name), "worker-%d", i);
		require(!pthread_create(&threads[i], NULL, await_name, &named), "pthread_create");
		require(!pthread_setname_np(threads[i], name), "pthread_setname_np");
	}
	pthread_barrier_wait(&named);
	for (int i = 0; i < NAMED_THREADS; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "spin", spin },
		{ "real-time", real_time },
		{ "moved-sleeper", moved_sleeper },
		{ "preempted-exit", preempted_exit },
		{ "reap-early", reap_early },
		{ "name-threads", name_threads },
		{ 0 },
	};

	require(argc == 3, "usage: scheduling MODE COUNT");
	count = number(argv[2]);
	if (!strcmp(argv[1], "exit"))
		return (int)count;
	for (say_and_wait("ready"); !feof(stdin); say_and_wait("done"))
		mode_named(modes, argv[1])();
	return 0;
}
