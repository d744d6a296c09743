// SPDX-License-Identifier: MIT
/*
 * stall MODE MS: is slow, or idle, for one known reason, for about that long. It says "slept N",
 * the nanoseconds for which its main thread was neither running nor runnable meanwhile.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "workload.h"

#define FUTEX_WAIT_PRIVATE 128 /* musl has no kernel headers */
#define STEP_MS 20	       /* the length of one of many sleeps */
#define FILE_SIZE (16 << 20)
#define POOL_SIZE 8
#define LISTENERS 64
#define LOOPBACK_BROADCAST 0x7fffffff /* 127.255.255.255 */

static long length_ms;
static long long end;
static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;

static void nap(long ms)
{
	usleep((useconds_t)ms * 1000);
}

static pthread_t start(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, function, argument), "pthread_create");
	return thread;
}

/* Runs @function in a child. */
static pid_t help(void (*function)(int), int argument)
{
	pid_t child = fork();

	require(child >= 0, "fork");
	if (!child) {
		function(argument);
		_exit(0);
	}
	return child;
}

static void end_helper(pid_t child)
{
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

static void in_timer(void)
{
	nap(length_ms);
}

static void in_poll(void)
{
	poll(NULL, 0, (int)length_ms);
}

static void in_parked_futex(void)
{
	struct timespec timeout = { length_ms / 1000, length_ms % 1000 * MS };
	static int word;

	syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &timeout);
}

static void nap_for_all(int unused)
{
	nap(length_ms);
}

static void in_child(void)
{
	waitpid(help(nap_for_all, 0), NULL, 0);
}

static int nap_and_exit(void *unused)
{
	nap(length_ms);
	return 0;
}

/* As posix_spawn() does. */
static void in_vfork(void)
{
	static char stack[1 << 16] __attribute__((aligned(16)));

	waitpid(clone(nap_and_exit, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL),
		NULL, 0);
}

static void continue_parent(int unused)
{
	nap(length_ms);
	for (;; nap(1))
		kill(getppid(), SIGCONT);
}

static void in_stop(void)
{
	pid_t child = help(continue_parent, 0);

	raise(SIGSTOP);
	end_helper(child);
}

static void write_slowly(int fd)
{
	do
		nap(STEP_MS);
	while (write(fd, "", 1) == 1);
}

static void read_from_helper(int own, int helpers)
{
	pid_t child = help(write_slowly, helpers);
	struct stat file;
	char byte;
	struct iovec room = { &byte, 1 };

	require(!fstat(own, &file), "fstat");
	printf("inode %lu\nhelper %d\n", file.st_ino, child);
	/*
	 * Not read(), which is the call that waits for the test's go-ahead. It counts steps,
	 * because under emulation the fork and the connection can use up all of the time.
	 */
	for (long step = 0; step < length_ms / STEP_MS; step++)
		require(readv(own, &room, 1) == 1, "readv");
	end_helper(child);
}

static void on_pipe(void)
{
	int ends[2];

	require(!pipe(ends), "pipe");
	read_from_helper(ends[0], ends[1]);
}

/* Makes a TCP connection over loopback: ends[0] is the client's, and ends[1] the server's. */
static void connect_ends(int ends[2])
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr *any = (struct sockaddr *)&address;
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	require(!bind(listener, any, size) && !listen(listener, 1) &&
			!getsockname(listener, any, &size) && !connect(ends[0], any, size),
		"connect");
	ends[1] = accept(listener, NULL, NULL);
}

static void as_client(void)
{
	int ends[2];

	connect_ends(ends);
	read_from_helper(ends[0], ends[1]);
}

static void as_server(void)
{
	int ends[2];

	connect_ends(ends);
	read_from_helper(ends[1], ends[0]);
}

static void *hold_once(void *unused)
{
	printf("holder %d\n", gettid());
	pthread_mutex_lock(&locks[0]);
	pthread_barrier_wait(&barrier);
	nap(length_ms);
	pthread_mutex_unlock(&locks[0]);
	return NULL;
}

static void on_mutex(void)
{
	pthread_t holder = start(hold_once, NULL);

	printf("address %lu\n", (unsigned long)&locks[0]);
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(&locks[0]);
	pthread_join(holder, NULL);
}

static void *nap_in_thread(void *unused)
{
	nap(length_ms);
	return NULL;
}

static void in_join(void)
{
	pthread_join(start(nap_in_thread, NULL), NULL);
}

static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static void *hold_often(void *use_rwlock)
{
	while (now() < end) {
		use_rwlock ? pthread_rwlock_wrlock(&rwlock) : pthread_mutex_lock(&locks[0]);
		nap(2);
		use_rwlock ? pthread_rwlock_unlock(&rwlock) : pthread_mutex_unlock(&locks[0]);
		usleep(100);
	}
	return NULL;
}

static void contend(void *use_rwlock)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		threads[i] = start(hold_often, use_rwlock);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

static void on_contended_mutex(void)
{
	contend(NULL);
}

static void on_contended_rwlock(void)
{
	contend(&rwlock);
}

static void *lock_both(void *first)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&barrier);
	pthread_mutex_lock(first == &locks[0] ? &locks[1] : &locks[0]);
	return NULL;
}

static void in_deadlock(void)
{
	start(lock_both, &locks[0]);
	start(lock_both, &locks[1]);
}

static void *await_work(void *ticks)
{
	struct timespec until;

	pthread_mutex_lock(&locks[0]);
	for (;;) {
		clock_gettime(CLOCK_REALTIME, &until);
		until.tv_sec++;
		if (ticks)
			pthread_cond_timedwait(&work_arrived, &locks[0], &until);
		else
			pthread_cond_wait(&work_arrived, &locks[0]);
	}
	return NULL;
}

/* Now and then a job arrives, which takes no time. */
static void as_pool(void)
{
	for (int i = 0; i < POOL_SIZE; i++)
		start(await_work, i % 2 ? &end : NULL);
	while (now() < end) {
		nap(STEP_MS);
		pthread_cond_signal(&work_arrived);
	}
}

static int open_data(void)
{
	int fd = open("data", O_RDWR | O_CREAT, 0600);

	require(fd >= 0, "data");
	return fd;
}

/* The lock belongs to the open file, and the child keeps that open. */
static void on_file_lock(void)
{
	int held = open_data();
	pid_t child;

	require(!flock(held, LOCK_EX), "flock");
	child = help(nap_for_all, 0);
	close(held);
	require(!flock(open_data(), LOCK_EX), "flock");
	waitpid(child, NULL, 0);
}

static void on_disk(void)
{
	int fd = open_data();

	do
		require(write(fd, "x", 1) == 1 && !fdatasync(fd), "fdatasync");
	while (now() < end);
}

static void *change_directory_mode(void *unused)
{
	int fd = open(".", O_RDONLY);

	while (now() < end)
		require(!fchmod(fd, 0755), "fchmod");
	return NULL;
}

/* A reader of a directory sleeps on its lock, and is woken from another CPU almost at once. */
static void on_directory_lock(void)
{
	pthread_t writer = start(change_directory_mode, NULL);
	int fd = open(".", O_RDONLY);
	char entries[512];

	while (now() < end)
		require(syscall(SYS_getdents64, fd, entries, sizeof(entries)) >= 0, "getdents64");
	pthread_join(writer, NULL);
}

static void in_major_faults(void)
{
	int fd = open_data();

	while (now() < end) {
		volatile char *pages = mmap(NULL, FILE_SIZE, PROT_READ, MAP_SHARED, fd, 0);

		require(pages != MAP_FAILED && !madvise((void *)pages, FILE_SIZE, MADV_RANDOM),
			"mmap");
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
		for (int at = 0; at < FILE_SIZE && now() < end; at += 4096)
			(void)pages[at];
		munmap((void *)pages, FILE_SIZE);
	}
}

static void fill_data(void)
{
	static char block[1 << 20];
	int fd = open_data();

	memset(block, 'x', sizeof(block));
	for (size_t size = 0; size < FILE_SIZE; size += sizeof(block))
		require(write(fd, block, sizeof(block)) > 0, "write");
	require(!fsync(fd) && !close(fd), "fsync");
}

static void in_minor_faults(void)
{
	char *pages = mmap(NULL, FILE_SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(pages != MAP_FAILED, "mmap");
	madvise(pages, FILE_SIZE, MADV_NOHUGEPAGE);
	while (now() < end) {
		for (int at = 0; at < FILE_SIZE; at += 4096)
			pages[at] = 1;
		madvise(pages, FILE_SIZE, MADV_DONTNEED);
	}
}

static void in_user_code(void)
{
	while (now() < end)
		for (volatile int i = 0; i < 10000; i++)
			;
}

/* Works for a millisecond at a time, so many of its waits begin with a wake-up. */
static void in_bursts(void)
{
	while (now() < end) {
		long long until = now_on(CLOCK_THREAD_CPUTIME_ID) + MS;

		while (now_on(CLOCK_THREAD_CPUTIME_ID) < until)
			spin_until(now() + MS / 10);
		usleep(200);
	}
}

static void in_kernel(void)
{
	static char block[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);

	while (now() < end)
		require(read(fd, block, sizeof(block)) > 0, "read");
}

static void do_nothing(int unused)
{
}

static void in_spawns(void)
{
	while (now() < end)
		waitpid(help(do_nothing, 0), NULL, 0);
}

/* The kernel delivers each datagram in a softirq, and copies it there for every listener. */
static void in_interrupts(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(LOOPBACK_BROADCAST) } };
	struct sockaddr *any = (struct sockaddr *)&address;
	socklen_t size = sizeof(address);
	int fd = -1, yes = 1;

	for (int i = 0; i < LISTENERS; i++) {
		fd = socket(AF_INET, SOCK_DGRAM, 0);
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
		require(!bind(fd, any, size) && !getsockname(fd, any, &size), "bind");
	}
	setsockopt(fd, SOL_SOCKET, SO_BROADCAST, &yes, sizeof(yes));
	while (now() < end)
		require(sendto(fd, "", 1, 0, any, size) == 1, "sendto");
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "timer", in_timer },
		{ "poll", in_poll },
		{ "parked", in_parked_futex },
		{ "child", in_child },
		{ "vfork", in_vfork },
		{ "stopped", in_stop },
		{ "pipe", on_pipe },
		{ "client", as_client },
		{ "server", as_server },
		{ "mutex", on_mutex },
		{ "join", in_join },
		{ "contended", on_contended_mutex },
		{ "rwlock", on_contended_rwlock },
		{ "deadlock", in_deadlock },
		{ "pool", as_pool },
		{ "flock", on_file_lock },
		{ "disk", on_disk },
		{ "directory", on_directory_lock },
		{ "major", in_major_faults },
		{ "minor", in_minor_faults },
		{ "user", in_user_code },
		{ "bursts", in_bursts },
		{ "kernel", in_kernel },
		{ "spawns", in_spawns },
		{ "interrupts", in_interrupts },
		{ 0 },
	};
	void (*work)(void);
	long long asleep;

	require(argc == 3, "usage: stall MODE MS");
	work = mode_named(modes, argv[1]);
	length_ms = number(argv[2]);
	pthread_barrier_init(&barrier, NULL, 2);
	if (work == in_major_faults)
		fill_data();
	say_and_wait("ready");
	asleep = asleep_ns();
	end = now() + length_ms * MS;
	work();
	printf("slept %lld\n", asleep_ns() - asleep);
	say_and_wait("done");
	return 0;
}
