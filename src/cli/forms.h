/* SPDX-License-Identifier: MIT */
/* Which form of output a file gets, from its name and --format. */
#pragma once

#include "cli/options.h"
#include "records/report.h"

const struct report_ops *form_of(const struct options *options, const char *path);

/* Warns of each -o whose name suggests a form that it does not get, and of an unused --format. */
void forms_warn(const struct options *options);
