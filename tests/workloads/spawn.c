// SPDX-License-Identifier: MIT
/*
 * spawn WAY...: makes a task or runs a program in each way, and prints "WAY ID" for the new task.
 */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

/* In written memory. A child has not mapped its constants yet, so ftrace could not read those. */
static char first_word[] = "true", second_word[] = "one word", third_word[] = "last";
static char *true_argv[] = { first_word, second_word, third_word, NULL };

static long reap(long pid)
{
	require(pid > 0 && waitpid((pid_t)pid, NULL, 0) == pid, "child");
	return pid;
}

static long exit_with(long pid, int status)
{
	if (!pid)
		_exit(status);
	return reap(pid);
}

#ifdef __x86_64__
static long by_fork(void)
{
	return exit_with(syscall(SYS_fork), 1);
}

static long by_vfork(void)
{
	pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): it is the subject

	if (!pid)
		_exit(2);
	return reap(pid);
}

/* Number 2 is open() in this program's own ABI. */
static long by_i386_fork(void)
{
	long pid = 2;

	__asm__ volatile("int $0x80" : "+a"(pid) : : "memory", "r8", "r9", "r10", "r11");
	return exit_with(pid, 5);
}
#endif

static long by_clone(void)
{
	return exit_with(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0), 3);
}

static long by_clone3(void)
{
	struct clone_args args = { .exit_signal = SIGCHLD };

	return exit_with(syscall(SYS_clone3, &args, sizeof(args)), 4);
}

static void *tell_id(void *id)
{
	*(long *)id = gettid();
	return NULL;
}

static long by_thread(void)
{
	pthread_t thread;
	long id = 0;

	require(!pthread_create(&thread, NULL, tell_id, &id) && !pthread_join(thread, NULL),
		"thread");
	return id;
}

/* A ring with a polling thread, which the kernel makes. */
static long by_kernel(void)
{
	struct io_uring_params params = { .flags = IORING_SETUP_SQPOLL };

	require(syscall(SYS_io_uring_setup, 1, &params) >= 0, "io_uring_setup");
	return 0;
}

/* One of the kernel's workers does a long read for a ring. */
static long by_worker(void)
{
	const size_t size = 32 << 20;
	struct io_uring_params params = { 0 };
	int ring = (int)syscall(SYS_io_uring_setup, 1, &params), both = PROT_READ | PROT_WRITE;
	char *queue = mmap(NULL, 4096, both, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *entry = mmap(NULL, 4096, both, MAP_SHARED, ring, IORING_OFF_SQES);
	void *buffer = mmap(NULL, size, both, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(queue != MAP_FAILED && entry != MAP_FAILED, "io_uring");
	*entry = (struct io_uring_sqe){ IORING_OP_READ, IOSQE_ASYNC,
					.fd = open("/dev/urandom", O_RDONLY),
					.addr = (size_t)buffer, .len = size };
	*(unsigned int *)(queue + params.sq_off.tail) = 1;
	require(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1,
		"io_uring_enter");
	return 0;
}

static long by_execve(void)
{
	pid_t pid = fork();

	if (!pid)
		execv("/bin/true", true_argv);
	return exit_with(pid, 99);
}

static long by_execveat(void)
{
	pid_t pid = fork();

	if (!pid)
		syscall(SYS_execveat, AT_FDCWD, "/bin/true", true_argv, environ, 0);
	return exit_with(pid, 99);
}

static void *exec_true(void *unused)
{
	execv("/bin/true", true_argv);
	return NULL;
}

/* The thread takes over its process's id. */
static long by_thread_exec(void)
{
	pid_t pid = fork();
	pthread_t thread;

	if (!pid && !pthread_create(&thread, NULL, exec_true, NULL))
		pthread_join(thread, NULL);
	return exit_with(pid, 99);
}

static long by_killed(void)
{
	pid_t pid = fork();

	if (!pid)
		pause();
	require(pid > 0, "fork");
	kill(pid, SIGKILL);
	return reap(pid);
}

static long by_terminated(void)
{
	pid_t pid = fork();

	if (!pid)
		raise(SIGTERM);
	return exit_with(pid, 99);
}

static long by_crashed(void)
{
	pid_t pid = fork();

	if (!pid) {
		prctl(PR_SET_DUMPABLE, 0);
		__builtin_trap();
	}
	return reap(pid);
}

static void *exit_all(void *unused)
{
	_exit(6);
}

static long by_thread_exit(void)
{
	pid_t pid = fork();
	pthread_t thread;

	if (!pid && !pthread_create(&thread, NULL, exit_all, NULL))
		pause();
	return exit_with(pid, 99);
}

/* A grandchild that becomes a child, by CLONE_PARENT or by outliving its parent. */
static long by_grandchild(long flags, int status)
{
	pid_t pid;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	pid = fork();
	if (!pid && !syscall(SYS_clone, SIGCHLD | flags, 0, 0, 0, 0))
		_exit(status);
	exit_with(pid, 0);
	return wait(NULL);
}

static long by_sibling(void)
{
	return by_grandchild(CLONE_PARENT, 7);
}

static long by_orphan(void)
{
	return by_grandchild(0, 8);
}

/* Nobody waits for it: the kernel reaps it before its last switch. */
static long by_unreaped(void)
{
	pid_t pid;

	signal(SIGCHLD, SIG_IGN);
	pid = fork();
	if (!pid)
		_exit(9);
	wait(NULL);
	signal(SIGCHLD, SIG_DFL);
	return pid;
}

static long by_failing(void)
{
	char path[] = "/nonexistent/program", word[] = "word", *argv[] = { path, word, NULL };

	execv(path, argv);
	syscall(SYS_clone, CLONE_THREAD, 0, 0, 0, 0); /* EINVAL without CLONE_SIGHAND */
	return 0;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		long (*make)(void);
	} ways[] = {
#ifdef __x86_64__
		{ "fork", by_fork },	       { "vfork", by_vfork },
		{ "i386-fork", by_i386_fork },
#endif
		{ "clone", by_clone },	       { "clone3", by_clone3 },
		{ "thread", by_thread },       { "kernel", by_kernel },
		{ "execve", by_execve },       { "execveat", by_execveat },
		{ "killed", by_killed },       { "thread-exec", by_thread_exec },
		{ "crashed", by_crashed },     { "thread-exit", by_thread_exit },
		{ "sibling", by_sibling },     { "orphan", by_orphan },
		{ "unreaped", by_unreaped },   { "worker", by_worker },
		{ "failing", by_failing },     { "terminated", by_terminated },
	};

	say_and_wait("ready");
	for (int arg = 1; arg < argc; arg++)
		for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++)
			if (!strcmp(argv[arg], ways[i].name))
				printf("%s %ld\n", ways[i].name, ways[i].make());
	say_and_wait("done");
	return 0;
}
