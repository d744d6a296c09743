/* SPDX-License-Identifier: MIT */
/* Closes descriptors in the background, several at a time, where each close() is slow. */
#pragma once

#include <pthread.h>

#include "util/vec.h"

struct closer {
	pthread_mutex_t lock;
	pthread_cond_t idle;
	struct vec waiting;
	size_t threads; /* each is closing one descriptor */
};

#define CLOSER_INIT ((struct closer){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER })

/* Takes over the descriptors in @fds, and empties it. The latest ones are closed first. */
void closer_take(struct closer *closer, struct vec *fds);

/* How many descriptors are not closed yet. */
size_t closer_backlog(struct closer *closer);

/* Returns when all are closed. */
void closer_wait(struct closer *closer);
