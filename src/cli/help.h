/* SPDX-License-Identifier: MIT */
/* The text of --help. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include <stdio.h>

void help_print(FILE *file);

#endif
