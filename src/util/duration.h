/* SPDX-License-Identifier: MIT */
/* Reading clocks, and reading and writing lengths of time. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL
#define DURATION_SIZE 24
#define DATE_SIZE 40

/* The time on @clock, or 0 if there is no such clock. */
uint64_t clock_ns(clockid_t clock);

/*
 * Reads "250ms", "1.5s" or "1h". A bare number counts in units of @bare_ns, or is refused if that
 * is 0. Returns 0, -EINVAL, or -ERANGE past ten years.
 */
int duration_parse(const char *text, uint64_t bare_ns, uint64_t *ns);

/* Three significant digits and a unit, such as "2.41ms"; "0" for none. Returns @out. */
char *duration_format(char out[DURATION_SIZE], uint64_t ns);

/* Without rounding, such as "1250us". Returns @out. */
char *duration_exact(char out[DURATION_SIZE], uint64_t ns);

/* Nanoseconds since the epoch, in RFC 3339 and UTC, to the microsecond. Returns @out. */
char *date_format(char out[DATE_SIZE], uint64_t ns);

/* Reads RFC 3339, in any time zone. Returns 0 or -EINVAL. */
int date_parse(const char *text, uint64_t *ns);

/* For prose: a setting as a person would write it, such as "5 s" or "250 ms". Returns @out. */
char *duration_words(char out[DURATION_SIZE], uint64_t ns);
