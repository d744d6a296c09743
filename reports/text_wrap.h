/* SPDX-License-Identifier: MIT */
/* Wraps prose and commands to the width of the page. */
#pragma once

#include <stdio.h>

/* Draws text that is not yet escaped, and wraps it after commas. */
void text_draw_sentence(FILE *file, const char *raw);

/* Draws text that is not yet escaped, from the column @indent on, and wraps it between words. */
void text_draw_paragraph(FILE *file, const char *raw, int indent);

/*
 * Draws an escaped @command from the column @indent on, and overwrites it. It is wrapped as a shell
 * allows, so that it can be copied.
 */
void text_draw_command(FILE *file, char *command, int indent);
