/* SPDX-License-Identifier: MIT */
/* Kernels that the profile must not run on. */
#pragma once

#include "util/error.h"

/*
 * Returns 0, or -ENOTSUP with @error filled if sampling could freeze the kernel. @release is as
 * from uname -r. Distributions hold that at x.y.0, so @build is text that may give the real
 * version: uname -v on Debian, and /proc/version_signature on Ubuntu.
 */
int hazards_check_version(const char *release, const char *build, struct error *error);

/* The same for the running kernel. @proc is an open /proc. */
int hazards_check_kernel(int proc, struct error *error);
