/* SPDX-License-Identifier: MIT */
/* Reading a text file as editors save it: in UTF-8 or UTF-16, perhaps with a byte order mark. */
#pragma once

#include <stdio.h>

/*
 * Returns a stream that reads @fd from its current position, as UTF-8 with no byte order mark. A
 * file that begins with UTF-16's byte order mark is converted, and a read fails with EILSEQ where
 * it is invalid. Closing the stream leaves @fd open. Returns NULL if memory ran out.
 */
FILE *stream_open_text(int fd);
