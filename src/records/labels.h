/* SPDX-License-Identifier: MIT */
/* How text names a process, a waker, a function or an address, and how it gives a rate. */
#pragma once

#include "records/record.h"
#include "util/duration.h"

#define LABEL_SIZE 48

/* "nginx[9039]", from a record's comm and pid. Returns @out. */
const char *process_label(char out[LABEL_SIZE], const struct record *record);

/* The same, but for a record of one thread it is "worker[9039/9041]". */
const char *owner_label(char out[LABEL_SIZE], const struct record *record);

#define WAKER_SIZE 64

/* Who ended the sleeps of a `wakeup` record: "nginx[9039]", "a timer" and so on. Returns @out. */
const char *waker_label(char out[WAKER_SIZE], const struct record *record);

#define THROTTLED_HOLDER "(throttled)" /* the `by_comm` of a wait that is blamed on nobody */

/*
 * The next two shorten a name by leaving out its least informative parts. They write at most
 * @width bytes and a terminator, and return @out.
 */

/* A demangled name loses its parameters and template arguments, and then its outer scopes. */
char *shorten_function(char *out, size_t width, const char *name);

/* A step of a chain loses its later alternatives, and then its kind, path and group. */
char *shorten_step(char *out, size_t width, const char *step);

#define ENDPOINT_LABEL_SIZE 96

/* "/udp" for a `peer` record of datagrams, as a port number alone means TCP. Otherwise "". */
const char *protocol_suffix(const struct record *record);

/* The address of a `request` or a `peer` record. A long path loses its start. Returns @out. */
const char *address_label(char out[ENDPOINT_LABEL_SIZE], const struct record *record);

/* "nginx on 0.0.0.0:80" for requests, and "nginx to 10.0.0.2:53/udp" for calls. Returns @out. */
const char *endpoint_label(char out[ENDPOINT_LABEL_SIZE], const struct record *record);

#define RATE_UNIT 1000000 /* a rate is kept in millionths of an event a second */

static inline u64 rate_of(u64 count, u64 span_ns)
{
	return span_ns ? mul_div(count, RATE_UNIT * NS_PER_S, span_ns) : 0;
}

/* "0.25/s", "39/s" or "120k/s". Returns @out. */
const char *rate_format(char out[DURATION_SIZE], u64 rate);

/* "512", "3.4M" or "120G", in powers of 1024. Returns @out. */
const char *bytes_format(char out[DURATION_SIZE], u64 bytes);
