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
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

static char *true_argv[] = { "true", "one word", "", NULL };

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
