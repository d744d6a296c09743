// SPDX-License-Identifier: MIT
#include "util/thread.h"

#include <signal.h>
#include <stdlib.h>

#include "util/duration.h"

#define MOST_STUCK 4

struct errand {
	void (*work)(void *job);
	void (*discard)(void *job);
	void *job;
	bool settled; /* set by the first of the work's end and the caller's giving up */
};

static int stuck;

int thread_start(pthread_t *thread, void *(*work)(void *), void *context)
{
	sigset_t all, before;
	int failure;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	failure = pthread_create(thread, NULL, work, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -failure;
}

static void *run_errand(void *context)
{
	struct errand *errand = context;

	errand->work(errand->job);
	if (!__atomic_exchange_n(&errand->settled, true, __ATOMIC_ACQ_REL))
		return NULL;
	errand->discard(errand->job);
	free(errand);
	__atomic_sub_fetch(&stuck, 1, __ATOMIC_RELAXED);
	return NULL;
}

bool thread_run_within(void (*work)(void *job), void *job, void (*discard)(void *job),
		       int patience_ms)
{
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + (uint64_t)patience_ms * NS_PER_MS;
	struct timespec end = { (time_t)(end_ns / NS_PER_S), (long)(end_ns % NS_PER_S) };
	struct errand *errand = __atomic_load_n(&stuck, __ATOMIC_RELAXED) < MOST_STUCK ?
					malloc(sizeof(*errand)) :
					NULL;
	pthread_t thread;

	if (errand)
		*errand = (struct errand){ work, discard, job };
	if (!errand || thread_start(&thread, run_errand, errand)) {
		free(errand);
		discard(job);
		return false;
	}
	if (pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &end)) {
		if (!__atomic_exchange_n(&errand->settled, true, __ATOMIC_ACQ_REL)) {
			__atomic_add_fetch(&stuck, 1, __ATOMIC_RELAXED);
			pthread_detach(thread);
			return false;
		}
		pthread_join(thread, NULL);
	}
	free(errand);
	return true;
}
