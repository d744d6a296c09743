/* SPDX-License-Identifier: MIT */
#ifndef UTIL_VERSION_H
#define UTIL_VERSION_H

#define PROCSTAT_VERSION "0.2.0"

#endif
