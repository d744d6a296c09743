// SPDX-License-Identifier: MIT
#include "util/closer.h"

#include <unistd.h>

#include "util/thread.h"

#define MOST_THREADS 32

/* Closes @fd, and lets go of the lock meanwhile. */
static void close_unlocked(struct closer *closer, const void *fd)
{
	pthread_mutex_unlock(&closer->lock);
	close((int)(intptr_t)fd);
	pthread_mutex_lock(&closer->lock);
}

static void *close_waiting(void *context)
{
	struct closer *closer = context;

	pthread_mutex_lock(&closer->lock);
	while (closer->waiting.count)
		close_unlocked(closer, closer->waiting.items[--closer->waiting.count]);
	if (!--closer->threads) {
		vec_clear(&closer->waiting, NULL);
		pthread_cond_broadcast(&closer->idle);
	}
	pthread_mutex_unlock(&closer->lock);
	return NULL;
}

void closer_take(struct closer *closer, struct vec *fds)
{
	pthread_t thread;
	void *fd;

	pthread_mutex_lock(&closer->lock);
	vec_for_each(fd, fds) {
		if (closer->threads < MOST_THREADS &&
		    !thread_start(&thread, close_waiting, closer)) {
			pthread_detach(thread);
			closer->threads++;
		}
		if (!closer->threads || vec_push(&closer->waiting, fd))
			close_unlocked(closer, fd);
	}
	pthread_mutex_unlock(&closer->lock);
	vec_clear(fds, NULL);
}

size_t closer_backlog(struct closer *closer)
{
	size_t backlog;

	pthread_mutex_lock(&closer->lock);
	backlog = closer->waiting.count + closer->threads;
	pthread_mutex_unlock(&closer->lock);
	return backlog;
}

void closer_wait(struct closer *closer)
{
	pthread_mutex_lock(&closer->lock);
	while (closer->threads)
		pthread_cond_wait(&closer->idle, &closer->lock);
	pthread_mutex_unlock(&closer->lock);
}
