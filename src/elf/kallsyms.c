// SPDX-License-Identifier: MIT
#include "elf/kallsyms.h"

#include <errno.h>
#include <stdlib.h>

#include "util/file.h"
#include "util/text.h"

#define SHORTEST_LINE 21 /* "ADDRESS TYPE NAME", and then the module's name, if any */

struct kernel_symbol {
	u64 address;
	const char *name;
};

/* Of the names for one address the last is found, so the one for 32-bit callers goes first. */
static int by_address(const void *first, const void *second)
{
	const struct kernel_symbol *a = first, *b = second;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return text_starts(b->name, "__ia32_") - text_starts(a->name, "__ia32_");
}

int kallsyms_read(struct kallsyms *table, int proc)
{
	FILE *file = file_open(proc, "kallsyms");
	size_t room = 0;
	ssize_t size = file ? getdelim(&table->text, &room, '\0', file) : 0;

	if (file)
		fclose(file);
	if (size <= 0)
		return 0;
	table->symbols = calloc((size_t)size / SHORTEST_LINE + 1, sizeof(*table->symbols));
	if (!table->symbols)
		return -ENOMEM;
	for (char *rest = table->text, *line; (line = strsep(&rest, "\n"));) {
		u64 address = strlen(line) + 1 < SHORTEST_LINE ? 0 : strtoull(line, &line, 16);

		if (address && strchr("tTwW", line[1])) {
			line += strlen(" T ");
			table->symbols[table->count++] =
				(struct kernel_symbol){ address, strsep(&line, "\t") };
		}
	}
	qsort(table->symbols, table->count, sizeof(*table->symbols), by_address);
	return 0;
}

const char *kallsyms_find(const struct kallsyms *table, u64 address)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? table->symbols[low - 1].name : NULL;
}

void kallsyms_clear(struct kallsyms *table)
{
	free(table->text);
	free(table->symbols);
	*table = (struct kallsyms){ 0 };
}
