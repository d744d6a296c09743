// SPDX-License-Identifier: MIT
#include "runtimes/python_lines.h"

#define NO_LINE_DELTA 0x80 /* in 3.10 */

/* The codes of a location table's entries. */
#define FIRST_ONE_LINE 10
#define NO_COLUMNS 13
#define LONG_FORM 14
#define NO_LOCATION 15
#define BEGINS_ENTRY 0x80

/* Pairs of a step in the code and one in the lines. In 3.9 the line changes after the code's step.
 */
static u32 line_in_pairs(const struct line_table *table, u64 offset)
{
	u32 line = table->first_line;
	u64 reached = 0;

	for (size_t at = 0; at + 1 < table->size; at += 2) {
		u8 delta = table->bytes[at + 1];
		bool has_line = table->minor == 9 || delta != NO_LINE_DELTA;

		reached += table->bytes[at];
		if (table->minor == 9 && reached > offset)
			break;
		line += has_line ? delta - (delta & 0x80U) * 2 : 0;
		if (reached > offset)
			return has_line ? line : 0;
	}
	return table->minor == 9 ? line : 0;
}

/* Six bits in each byte, lowest first, and the sign in the lowest bit of all. */
static u32 signed_varint(const struct line_table *table, size_t at)
{
	u32 value = 0;

	for (int shift = 0; at < table->size && shift < 30; shift += 6) {
		value |= (table->bytes[at] & 0x3fU) << shift;
		if (!(table->bytes[at++] & 0x40))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

static u32 line_in_locations(const struct line_table *table, u64 offset)
{
	u32 line = table->first_line;
	u64 reached = 0;

	for (size_t at = 0; at < table->size; at++) {
		u32 first = table->bytes[at], code = first >> 3 & 15;

		if (!(first & BEGINS_ENTRY))
			continue;
		if (code == NO_COLUMNS || code == LONG_FORM)
			line += signed_varint(table, at + 1);
		else if (code >= FIRST_ONE_LINE && code < NO_COLUMNS)
			line += code - FIRST_ONE_LINE;
		reached += 2ULL * ((first & 7) + 1);
		if (reached > offset)
			return code == NO_LOCATION ? 0 : line;
	}
	return 0;
}

u32 python_line_at(const struct line_table *table, u64 offset)
{
	return table->minor < 11 ? line_in_pairs(table, offset) : line_in_locations(table, offset);
}
