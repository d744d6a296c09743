/* SPDX-License-Identifier: MIT */
/* procstat's own threads. They take no signals, which are all for the main one. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Returns 0 or a negative errno. */
int thread_start(pthread_t *thread, void *(*work)(void *), void *context);

/*
 * Runs @work on @job in a thread, for a call that can wait for ever on a lock of another process's,
 * such as its mmap_lock. Returns true when the work is done. Returns false after @patience_ms, or
 * at once if several earlier calls are still stuck; @job is then given to @discard, now or when the
 * work ends, so it must be on the heap.
 */
bool thread_run_within(void (*work)(void *job), void *job, void (*discard)(void *job),
		       int patience_ms);
