// SPDX-License-Identifier: MIT
/*
 * waits MODE: starts threads or processes that sleep for ever, in a way that is easy to misjudge.
 * The main thread then says "done".
 */
#include <fcntl.h>
#include <linux/fuse.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "workload.h"

#define WORKERS 3

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static int ends[2], listener;

static void *run(void *function)
{
	((void (*)(void))function)();
	return NULL;
}

static void start(void (*function)(void))
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, run, function), "pthread_create");
}

static void lock_with_timeout(void)
{
	pthread_mutex_timedlock(&mutex, &(struct timespec){ time(NULL) + 3600 });
}

static void on_timed_lock(void)
{
	pthread_mutex_lock(&mutex);
	start(lock_with_timeout);
}

static void lock_to_read(void)
{
	pthread_rwlock_rdlock(&rwlock);
}

static void lock_to_write(void)
{
	pthread_rwlock_wrlock(&rwlock);
}

static void as_reader(void)
{
	lock_to_write();
	start(lock_to_read);
}

static void as_writer(void)
{
	lock_to_write();
	start(lock_to_write);
}

static void lock_stream(void)
{
	flockfile(stderr);
}

/* The C library's own locks have no owner's id. */
static void on_stream_lock(void)
{
	lock_stream();
	start(lock_stream);
}

static void meet_twice(void)
{
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
}

/* In its second round, a barrier of two threads waits for the value 2. */
static void at_barrier(void)
{
	pthread_barrier_init(&barrier, NULL, 2);
	start(meet_twice);
	pthread_barrier_wait(&barrier);
}

static void read_jobs(void)
{
	require(read(ends[0], &(char){ 0 }, 1) == 1, "read");
}

static void on_socket_pair(void)
{
	require(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "socketpair");
	start(read_jobs);
}

static void listen_on_loopback(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };

	listener = socket(AF_INET, SOCK_STREAM, 0);
	require(!bind(listener, (struct sockaddr *)&address, sizeof(address)) &&
			!listen(listener, 1),
		"listen");
}

static void await_client(void)
{
	require(accept(listener, NULL, NULL) >= 0, "accept");
}

static void lock_and_await_client(void)
{
	pthread_mutex_lock(&mutex);
	await_client();
}

static void as_threads_in_turn(void)
{
	listen_on_loopback();
	for (int i = 0; i < WORKERS; i++)
		start(lock_and_await_client);
}

/* The thread that awaits clients is not the one that holds the mutex. */
static void as_stuck_server(void)
{
	listen_on_loopback();
	start(await_client);
	on_timed_lock();
}

static void as_processes_in_turn(void)
{
	int lock = open("lock", O_RDWR | O_CREAT, 0600);

	listen_on_loopback();
	for (int i = 0; i < WORKERS; i++) {
		if (fork())
			continue;
		require(!lockf(lock, F_LOCK, 0), "lockf");
		await_client();
	}
}

static void with_io_uring_poller(void)
{
	struct io_uring_params params = { .flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 1 };

	printf("refused %d\n", syscall(SYS_io_uring_setup, 1, &params) < 0);
}

static void open_on_mount(void)
{
	open("mount/file", O_RDONLY);
}

static void stat_on_mount(void)
{
	stat("mount", &(struct stat){ 0 });
}

/* The server answers the kernel's greeting, and nothing after it. */
static void on_dead_mount(void)
{
	static struct {
		struct fuse_in_header header;
		char rest[FUSE_MIN_READ_BUFFER];
	} request;
	struct {
		struct fuse_out_header header;
		struct fuse_init_out init;
	} reply = { { sizeof(reply) }, { FUSE_KERNEL_VERSION, FUSE_KERNEL_MINOR_VERSION } };
	int fuse = open("/dev/fuse", O_RDWR);
	char options[96];

	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0", fuse);
	mkdir("mount", 0700);
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("dead", "mount", "fuse", 0, options)) {
		puts("refused 1");
		return;
	}
	require(read(fuse, &request, sizeof(request)) > 0, "read");
	reply.header.unique = request.header.unique;
	require(write(fuse, &reply, sizeof(reply)) > 0, "write");
	start(open_on_mount);
	start(stat_on_mount);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "timedlock", on_timed_lock },
		{ "reader", as_reader },
		{ "writer", as_writer },
		{ "stream", on_stream_lock },
		{ "stuck-server", as_stuck_server },
		{ "barrier", at_barrier },
		{ "socketpair", on_socket_pair },
		{ "threads-in-turn", as_threads_in_turn },
		{ "processes-in-turn", as_processes_in_turn },
		{ "io_uring", with_io_uring_poller },
		{ "fuse", on_dead_mount },
		{ 0 },
	};
	void (*work)(void);

	require(argc == 2, "usage: waits MODE");
	work = mode_named(modes, argv[1]);
	say_and_wait("ready");
	work();
	say_and_wait("done");
	_exit(0);
}
