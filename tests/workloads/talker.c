// SPDX-License-Identifier: MIT
/*
 * A server or a client that does as it is told. Each line that it reads is a list of steps, NAME or
 * NAME=ARGUMENT. For each step it prints the name, its own clock before and after, and a result.
 * Then it says "done". A step works on the newest socket, and a message is one byte.
 *
 * An address is tcp:IP:PORT, udp:IP:PORT, unix:PATH or unix:@NAME. Times are in milliseconds.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "workload.h"

#define MAX_SOCKETS 64
#define STEP(name) static long step_##name(char *argument)

static int sockets[MAX_SOCKETS], depth, listener, backlog = 64, type;
static socklen_t address_size;
static sem_t replies;
static char byte;

/* The latest address that a step named, or that a datagram came from. */
static union {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_un local;
} address;

static int newest(void)
{
	require(depth > 0, "no socket");
	return sockets[depth - 1];
}

static int keep(int fd)
{
	require(fd >= 0 && depth < MAX_SOCKETS, "socket");
	setsockopt(fd, SOL_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return sockets[depth++] = fd;
}

static void parse_address(char *text)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV }, *found;
	char *port = strrchr(text, ':');

	type = strncmp(text, "udp:", 4) ? SOCK_STREAM : SOCK_DGRAM;
	if (!strncmp(text, "unix:", 5)) {
		address.local.sun_family = AF_UNIX;
		address_size = offsetof(struct sockaddr_un, sun_path) +
			       snprintf(address.local.sun_path, sizeof(address.local.sun_path),
					"%s", text + 5);
		if (text[5] == '@')
			address.local.sun_path[0] = 0;
		return;
	}
	require(port != NULL, "no port");
	*port = 0;
	require(!getaddrinfo(text + 4, port + 1, &hints, &found), "address");
	memcpy(&address, found->ai_addr, address_size = found->ai_addrlen);
	freeaddrinfo(found);
	*port = ':';
}

static int socket_for(char *text, int flags)
{
	parse_address(text);
	return keep(socket(address.any.sa_family, type | flags, 0));
}

static long one_byte(long result)
{
	require(result == 1, "transfer");
	return 0;
}

STEP(socket)
{
	return socket_for(argument, 0);
}

STEP(backlog)
{
	return backlog = (int)number(argument);
}

STEP(listen)
{
	listener = socket_for(argument, 0);
	require(!bind(listener, &address.any, address_size) &&
			(type == SOCK_DGRAM || !listen(listener, backlog)),
		"listen");
	return 0;
}

STEP(unlisten)
{
	return close(listener);
}

STEP(accept)
{
	return keep(accept(listener, NULL, NULL));
}

/* The result is the error's number. */
STEP(connect)
{
	int fd = socket_for(argument, 0);

	return connect(fd, &address.any, address_size) ? errno : 0;
}

/* Begins a connect and does not wait. */
STEP(dial)
{
	int fd = socket_for(argument, SOCK_NONBLOCK);

	return connect(fd, &address.any, address_size) ? errno : 0;
}

STEP(close)
{
	close(newest());
	return --depth;
}

STEP(send)
{
	return one_byte(send(newest(), "x", 1, 0));
}

STEP(recv)
{
	return one_byte(recv(newest(), &byte, 1, 0));
}

STEP(read)
{
	return one_byte(read(newest(), &byte, 1));
}

STEP(peek)
{
	return one_byte(recv(newest(), &byte, 1, MSG_PEEK));
}

STEP(eof)
{
	require(!recv(newest(), &byte, 1, 0), "eof");
	return 0;
}

STEP(sendto)
{
	if (*argument)
		parse_address(argument);
	return one_byte(sendto(newest(), "x", 1, 0, &address.any, address_size));
}

STEP(recvfrom)
{
	address_size = sizeof(address);
	return one_byte(recvfrom(newest(), &byte, 1, 0, &address.any, &address_size));
}

/* Sends a datagram to each of that many IPv4 addresses after the latest one. */
STEP(spray)
{
	for (long left = number(argument); left > 0; left--) {
		address.ipv4.sin_addr.s_addr = htonl(ntohl(address.ipv4.sin_addr.s_addr) + 1);
		step_sendto("");
	}
	return 0;
}

STEP(sendfile)
{
	int file = open("/proc/self/exe", O_RDONLY);

	one_byte(sendfile(newest(), file, NULL, 1));
	return close(file);
}

static struct io_uring_params ring_layout;
static struct io_uring_sqe *ring_entry;
static char *ring;
static int ring_fd;

/* The result is the error's number. */
STEP(ring)
{
	ring_fd = (int)syscall(SYS_io_uring_setup, 1, &ring_layout);
	if (ring_fd < 0)
		return errno;
	ring = mmap(NULL, ring_layout.sq_off.array + sizeof(int), PROT_READ | PROT_WRITE,
		    MAP_SHARED, ring_fd, IORING_OFF_SQ_RING);
	ring_entry = mmap(NULL, sizeof(*ring_entry), PROT_READ | PROT_WRITE, MAP_SHARED, ring_fd,
			  IORING_OFF_SQES);
	require(ring != MAP_FAILED && ring_entry != MAP_FAILED, "mmap");
	return 0;
}

static long through_ring(int operation)
{
	const struct io_uring_cqe *completions = (void *)(ring + ring_layout.cq_off.cqes);
	unsigned *head = (void *)(ring + ring_layout.cq_off.head);

	*ring_entry = (struct io_uring_sqe){
		.opcode = operation, .fd = newest(), .addr = (unsigned long)&byte, .len = 1
	};
	++*(unsigned *)(ring + ring_layout.sq_off.tail);
	require(syscall(SYS_io_uring_enter, ring_fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1,
		"io_uring_enter");
	return one_byte(completions[(*head)++ % ring_layout.cq_entries].res);
}

STEP(ring_send)
{
	return through_ring(IORING_OP_SEND);
}

STEP(ring_recv)
{
	return through_ring(IORING_OP_RECV);
}

STEP(poll)
{
	return poll(&(struct pollfd){ newest(), POLLIN }, 1,
		    *argument ? (int)number(argument) : -1);
}

STEP(select)
{
	fd_set set;

	FD_ZERO(&set);
	FD_SET(newest(), &set);
	return select(newest() + 1, &set, NULL, NULL, NULL);
}

STEP(epoll)
{
	struct epoll_event event = { EPOLLIN };
	int fd = epoll_create1(0);

	require(!epoll_ctl(fd, EPOLL_CTL_ADD, newest(), &event) &&
			epoll_wait(fd, &event, 1, -1) == 1,
		"epoll");
	return close(fd);
}

static void *read_replies(void *fd)
{
	char reply;

	while (recv((int)(long)fd, &reply, 1, 0) == 1)
		sem_post(&replies);
	return NULL;
}

/* Starts a thread that reads the socket. The step "reply" waits until it has read a message. */
STEP(reader)
{
	pthread_t thread;

	sem_init(&replies, 0, 0);
	return pthread_create(&thread, NULL, read_replies, (void *)(long)newest());
}

STEP(reply)
{
	return sem_wait(&replies);
}

/* The socket drops every packet until the step "hear". */
STEP(deafen)
{
	struct sock_fprog filter = { 1, &(struct sock_filter)BPF_STMT(BPF_RET, 0) };

	return setsockopt(newest(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter));
}

STEP(hear)
{
	return setsockopt(newest(), SOL_SOCKET, SO_DETACH_FILTER, &(int){ 0 }, sizeof(int));
}

STEP(retransmits)
{
	struct tcp_info info;

	require(!getsockopt(newest(), SOL_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) }),
		"TCP_INFO");
	return info.tcpi_total_retrans;
}

STEP(sleep)
{
	return usleep(number(argument) * 1000);
}

/* Uses that much CPU time. */
STEP(spin)
{
	long long end = now_on(CLOCK_THREAD_CPUTIME_ID) + number(argument) * MS;

	while (now_on(CLOCK_THREAD_CPUTIME_ID) < end)
		;
	return 0;
}

STEP(waited)
{
	return waited_ns();
}

// clang-format off
#define NAMED(name) { #name, step_##name }
static const struct {
	const char *name;
	long (*take)(char *argument);
} steps[] = {
	NAMED(socket), NAMED(backlog), NAMED(listen), NAMED(unlisten), NAMED(accept),
	NAMED(connect), NAMED(dial), NAMED(close), NAMED(send), NAMED(recv), NAMED(read),
	NAMED(peek), NAMED(eof), NAMED(sendto), NAMED(recvfrom), NAMED(spray), NAMED(sendfile),
	NAMED(ring), NAMED(ring_send), NAMED(ring_recv), NAMED(poll), NAMED(select), NAMED(epoll),
	NAMED(reader), NAMED(reply), NAMED(deafen), NAMED(hear), NAMED(retransmits), NAMED(sleep),
	NAMED(spin), NAMED(waited),
	{ 0 },
};
// clang-format on

static void take_step(char *word)
{
	const char *name = strsep(&word, "=");
	long long began;
	long result;
	size_t i = 0;

	while (steps[i].name && strcmp(steps[i].name, name) != 0)
		i++;
	require(steps[i].name != NULL, name);
	began = now();
	result = steps[i].take(word ? word : "");
	printf("%s %lld %lld %ld\n", name, began, now(), result);
}

int main(void)
{
	static char line[1 << 14], output[1 << 16];

	setvbuf(stdout, output, _IOFBF, sizeof(output));
	puts("ready");
	while (!fflush(stdout) && fgets(line, sizeof(line), stdin)) {
		for (char *word = strtok(line, " \n"); word; word = strtok(NULL, " \n"))
			take_step(word);
		puts("done");
	}
	return 0;
}
