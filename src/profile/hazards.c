// SPDX-License-Identifier: MIT
#include "profile/hazards.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "util/file.h"
#include "util/text.h"

/*
 * With CONFIG_HARDENED_USERCOPY, copy_from_user_nofault() took vmap_area_lock until commit
 * d319f344561d. A timer that interrupts the lock's holder then spins for ever. The fault is older
 * than 6.1, but the profile does not run on earlier kernels anyway.
 */
static const struct {
	const char *series;
	long first_safe;
} unsafe_series[] = { { "6.1", 36 }, { "6.2", LONG_MAX }, { "6.3", 10 } };

/* The highest N of any "SERIES.N" in @text, or 0. */
static long stable_number(const char *text, const char *series)
{
	long highest = 0;

	for (const char *at = text; (at = strstr(at, series)); at++) {
		const char *after = at + strlen(series);
		bool begins = at == text || strchr(" :", at[-1]);
		long number = begins && *after == '.' ? strtol(after + 1, NULL, 10) : 0;

		highest = number > highest ? number : highest;
	}
	return highest;
}

int hazards_check_version(const char *release, const char *build, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(unsafe_series); i++) {
		const char *series = unsafe_series[i].series;
		long number = stable_number(release, series);

		if (!text_starts(release, series) ||
		    isdigit((unsigned char)release[strlen(series)]))
			continue;
		if (!number)
			number = stable_number(build, series);
		if (number < unsafe_series[i].first_safe)
			return error_set(
				error, -ENOTSUP,
				"use Linux 6.1.36, 6.3.10 or a later release other than 6.2, or leave that out",
				"--profile could freeze Linux %s.%ld, which can deadlock when an interrupt reads user memory",
				series, number);
	}
	return 0;
}

int hazards_check_kernel(int proc, struct error *error)
{
	char signature[256] = "", build[512];
	struct utsname kernel;

	uname(&kernel);
	file_read(proc, signature, sizeof(signature), "version_signature");
	snprintf(build, sizeof(build), "%s %s", kernel.version, signature);
	return hazards_check_version(kernel.release, build, error);
}
