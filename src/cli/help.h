/* SPDX-License-Identifier: MIT */
/* The text of --help. */
#pragma once

#include <stdio.h>

void help_print(FILE *file);
