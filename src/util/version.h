/* SPDX-License-Identifier: MIT */
/* procstat's version number. */
#pragma once

#define PROCSTAT_VERSION "0.2.0"
