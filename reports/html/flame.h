/* SPDX-License-Identifier: MIT */
/* Draws the call tree on the HTML page as a flame graph, with its roots at the top. */
#pragma once

#include "records/report.h"

/*
 * Appends a frame to @frames if @record is a `call` record. The caller frees each frame with
 * free(). Returns 0 or -ENOMEM.
 */
int flame_add(struct vec *frames, const struct record *record);

void flame_draw(FILE *file, const struct vec *frames);
