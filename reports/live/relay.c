// SPDX-License-Identifier: MIT
#include "reports/live/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/file.h"
#include "util/util.h"

#define HELD_SIZE ((size_t)RELAY_HELD_MB << 20)

static char held[HELD_SIZE]; /* a ring */

/* Returns the number of bytes that have been read in all. */
static size_t hold(int input, int control)
{
	struct pollfd fds[] = { { input, POLLIN }, { control, POLLIN } };
	size_t total = 0, until = SIZE_MAX;

	while (total < until) {
		size_t at = total % HELD_SIZE;
		ssize_t size;
		int unread = 0;

		if (until == SIZE_MAX && poll(fds, ARRAY_SIZE(fds), -1) > 0 && fds[1].revents) {
			ioctl(input, FIONREAD, &unread);
			until = total + (size_t)unread;
			continue;
		}
		size = read(input, held + at, HELD_SIZE - at);
		if (size <= 0)
			break;
		total += (size_t)size;
	}
	return total;
}

static void show_held(FILE *terminal, size_t total)
{
	size_t at = total % HELD_SIZE;

	if (total > HELD_SIZE)
		fprintf(terminal, "procstat: --live kept only the last %d MB of %zu MB of output\n",
			RELAY_HELD_MB, total >> 20);
	if (total >= HELD_SIZE)
		fwrite(held + at, 1, HELD_SIZE - at, terminal);
	fwrite(held, 1, at, terminal);
	fflush(terminal);
}

__attribute__((noreturn)) static void run(int input, int control, int terminal_fd)
{
	FILE *terminal = fdopen(terminal_fd, "w");
	sigset_t all;
	size_t total;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	prctl(PR_SET_NAME, "procstat-relay");
	close_all_but(input, control, terminal_fd);
	if (!terminal)
		_exit(1);
	total = hold(input, control);
	(void)!read(control, &(char){ 0 }, 1);
	show_held(terminal, total);
	close(control);
	for (ssize_t size; (size = read(input, held, BUFSIZ)) > 0;)
		show_held(terminal, (size_t)size);
	_exit(0);
}

int relay_start(struct relay *relay, int terminal)
{
	int data[2], control[2], result = 0;
	pid_t child;

	if (pipe2(data, O_CLOEXEC))
		return -errno;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control)) {
		result = -errno;
		close(data[0]);
		close(data[1]);
		return result;
	}
	child = fork();
	if (!child)
		run(data[0], control[0], terminal);
	result = child < 0 ? -errno : 0;
	close(data[0]);
	close(control[0]);
	*relay = (struct relay){ data[1], control[1] };
	return result;
}

void relay_release(struct relay *relay)
{
	if (!relay->control)
		return;
	shutdown(relay->control, SHUT_WR);
	(void)!TEMP_FAILURE_RETRY(read(relay->control, &(char){ 0 }, 1));
	close(relay->control);
	relay->control = 0;
}
