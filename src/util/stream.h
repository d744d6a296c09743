/* SPDX-License-Identifier: MIT */
/* Reading a text file as people save it. */
#ifndef UTIL_STREAM_H
#define UTIL_STREAM_H

#include <stdio.h>

/*
 * Reads @fd from where it is, as UTF-8 with no byte order mark. A file that begins with UTF-16's
 * mark is converted, and a read fails with EILSEQ where it is broken. Closing the stream leaves
 * @fd open. Returns NULL if memory ran out.
 */
FILE *stream_open_text(int fd);

#endif
