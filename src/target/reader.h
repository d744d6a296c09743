/* SPDX-License-Identifier: MIT */
/*
 * The reader is a child process that does all reading of a target's code and of its runtime. Any
 * call on a mount that has stopped answering can block, even close(), and on FUSE even SIGKILL may
 * not end the wait. A thread in that state would keep procstat from exiting, but a stuck child
 * process can be abandoned.
 */
#pragma once

#include <stdio.h>

#include "account/types.h"

#define MAX_STALLS 4

/*
 * A job runs in the reader, on a copy of @request. It writes its reply to @out, leaves no file
 * open, and returns zero or more, or a negative errno. @proc is an open /proc.
 */
typedef int reader_job(int proc, const void *request, FILE *out);

struct reader_task {
	reader_job *job;
	const void *request;
	size_t size;
	u64 source; /* a device number or READER_PROCESS(): what is left alone after a stall */
	const char *what; /* for the notice of a stall */
};

#define READER_PROCESS(pid) (1ULL << 63 | (u64)(pid))

struct reply {
	char *bytes; /* the caller frees them */
	size_t size;
};

struct stall {
	u64 source;
	int pid;   /* the reader that was killed, until it has ended */
	u64 until; /* on CLOCK_MONOTONIC */
};

/* Set `proc` to an open /proc, and zero the rest. The process starts with the first task. */
struct reader {
	int proc;
	bool in_process; /* for a fuzzer, which must see the jobs run */
	int pid;
	int socket;
	bool told_of_failure;
	struct stall stalls[MAX_STALLS];
};

/*
 * Runs a task and waits for it. Returns the job's result, or -EAGAIN if the source has stalled or
 * no reader can be started, or -EPIPE if the reader died. @reply is empty if the result is
 * negative.
 */
int reader_run(struct reader *reader, const struct reader_task *task, struct reply *reply);

void reader_stop(struct reader *reader);
