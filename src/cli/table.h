/* SPDX-License-Identifier: MIT */
/* The one table of options, which the parser, the help and the shells' completion read. */
#pragma once

#include "util/option_spec.h"

#define MAX_OPTIONS 64
#define DEFAULT_TABLE "cpu"

/*
 * The general options and the views' own, in the order of the help, up to an entry with no name.
 * Each `place` is an offset in struct options.
 */
const struct option_spec *option_table(void);
