/* SPDX-License-Identifier: MIT */
/* Which output format a file gets, from its name and --format. */
#pragma once

#include "cli/options.h"
#include "records/report.h"

const struct report_ops *format_of(const struct options *options, const char *path);

/* Warns of each -o whose name suggests a format that it does not get, and of an unused --format. */
void formats_warn(const struct options *options);
