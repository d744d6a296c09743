// SPDX-License-Identifier: MIT
#include "run/spool.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/duration.h"
#include "util/file.h"

/*
 * O_NONBLOCK cannot be used: it would also affect the shell and the command, which share these open
 * files. Instead, a timer's signal interrupts any write that blocks.
 */
#define ALARM_SIGNAL SIGURG
#define LONGEST_WRITE_NS (2 * NS_PER_MS)

struct spool {
	const struct spools *set;
	const char *name;
	FILE *file;
	int fd;
	struct stat status;
	int failure; /* a positive errno, or 0 */
	char *data;
	size_t sent, size, room; /* the bytes from `sent` to `size` have yet to be written */
};

static void on_alarm(int signal)
{
}

static bool make_alarm(timer_t *alarm)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = ALARM_SIGNAL };
	struct sigaction action = { .sa_handler = on_alarm };
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, ALARM_SIGNAL);
	return !sigaction(ALARM_SIGNAL, &action, NULL) &&
	       !sigprocmask(SIG_UNBLOCK, &signals, NULL) &&
	       !timer_create(CLOCK_MONOTONIC, &event, alarm);
}

static void set_alarm(timer_t alarm, long ns)
{
	timer_settime(alarm, 0, &(struct itimerspec){ { 0, ns }, { 0, ns } }, NULL);
}

static void pump(struct spool *spool)
{
	ssize_t done;

	if (spool->sent == spool->size || poll(&(struct pollfd){ spool->fd, POLLOUT }, 1, 0) <= 0)
		return;
	set_alarm(spool->set->alarm, LONGEST_WRITE_NS);
	done = write(spool->fd, spool->data + spool->sent, spool->size - spool->sent);
	if (done < 0 && errno != EINTR && errno != EAGAIN)
		spool->failure = errno;
	set_alarm(spool->set->alarm, 0);
	spool->sent += done > 0 ? (size_t)done : 0;
	if (spool->failure || spool->sent == spool->size)
		spool->sent = spool->size = 0;
}

/* Returns 0 or a positive ENOMEM. */
static int make_room(struct spool *spool, size_t more)
{
	size_t room = 2 * (spool->size - spool->sent + more);
	char *data;

	if (spool->size + more <= spool->room)
		return 0;
	data = malloc(room);
	if (!data)
		return ENOMEM;
	spool->size -= spool->sent;
	if (spool->size)
		memcpy(data, spool->data + spool->sent, spool->size);
	free(spool->data);
	spool->data = data;
	spool->room = room;
	spool->sent = 0;
	return 0;
}

/* The write function of the spool's stream, for fopencookie(). */
static ssize_t take(void *cookie, const char *data, size_t size)
{
	struct spool *spool = cookie;
	bool keeping_up = !spool->size;

	if (!spool->failure)
		spool->failure = make_room(spool, size);
	if (!spool->failure && size) {
		memcpy(spool->data + spool->size, data, size);
		spool->size += size;
	}
	if (keeping_up)
		pump(spool);
	if (spool->failure)
		errno = spool->failure;
	return spool->failure ? 0 : (ssize_t)size;
}

FILE *spools_wrap(struct spools *spools, FILE *file, const char *name)
{
	struct spool *spool;
	struct stat status;

	if (fstat(fileno(file), &status) || S_ISREG(status.st_mode))
		return file;
	vec_for_each(spool, &spools->all) {
		if (file_is_same(&spool->status, &status))
			return spool->file ? spool->file : file;
	}
	if (spools->all.count == MAX_SPOOLS || (!spools->all.count && !make_alarm(&spools->alarm)))
		return file;
	spool = vec_push_new(&spools->all, sizeof(*spool));
	if (!spool)
		return file;
	*spool =
		(struct spool){ .set = spools, .name = name, .fd = fileno(file), .status = status };
	spool->file = fopencookie(spool, "w", (cookie_io_functions_t){ .write = take });
	return spool->file ? spool->file : file;
}

void spools_pump(struct spools *spools)
{
	struct spool *spool;

	vec_for_each(spool, &spools->all)
		pump(spool);
}

size_t spools_backlog(const struct spools *spools, const char **name)
{
	const struct spool *spool;
	size_t bytes = 0;

	vec_for_each(spool, &spools->all) {
		if (name && !bytes && spool->size)
			*name = spool->name;
		bytes += spool->size - spool->sent;
	}
	return bytes;
}

size_t spools_poll_on(const struct spools *spools, struct pollfd *fds)
{
	const struct spool *spool;
	size_t count = 0;

	vec_for_each(spool, &spools->all) {
		if (spool->size)
			fds[count++] = (struct pollfd){ spool->fd, POLLOUT };
	}
	return count;
}

int spools_failure(const struct spools *spools, const FILE *file)
{
	const struct spool *spool;

	vec_for_each(spool, &spools->all) {
		if (spool->file == file)
			return spool->failure;
	}
	return 0;
}

static void spool_free(void *item)
{
	struct spool *spool = item;

	if (spool->file)
		fclose(spool->file);
	free(spool->data);
	free(spool);
}

void spools_close(struct spools *spools)
{
	bool any = spools->all.count;

	vec_clear(&spools->all, spool_free);
	if (any)
		timer_delete(spools->alarm);
}
