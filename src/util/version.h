/* SPDX-License-Identifier: MIT */
/* procstat's version number. */
#ifndef UTIL_VERSION_H
#define UTIL_VERSION_H

#define PROCSTAT_VERSION "0.2.0"

#endif
