// SPDX-License-Identifier: MIT
#include "symbols/kallsyms.h"

#include <stdlib.h>

#include "util/file.h"

struct tep_handle *kallsyms_read(int proc)
{
	FILE *file = file_open(proc, "kallsyms");
	struct tep_handle *names = tep_alloc();
	char *text = NULL;
	size_t room = 0;

	if (file && names && getdelim(&text, &room, '\0', file) > 0 &&
	    tep_parse_kallsyms(names, text)) {
		tep_free(names);
		names = NULL;
	}
	free(text);
	if (file)
		fclose(file);
	return names;
}
