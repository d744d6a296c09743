/* SPDX-License-Identifier: MIT */
/*
 * Tables made from records by a layout. They hold numbers; how to draw them is a report's affair.
 */
#ifndef RECORDS_TABLE_H
#define RECORDS_TABLE_H

#include "records/record.h"
#include "util/map.h"
#include "util/vec.h"

#define TABLE_MAX_COLUMNS 12
#define NOTE_SIZE 48

enum column_style {
	COLUMN_ID,
	COLUMN_NAME,
	COLUMN_NOTE,   /* a word, which is never cut */
	COLUMN_TAIL,   /* text that takes the rest of the line, and whose end matters most */
	COLUMN_BRANCH, /* a name in a tree, as deep as the record's "depth" says */
	COLUMN_PROSE,  /* a sentence; the only column of its table */
	COLUMN_LENGTH, /* a time that makes no sense to add up */
	/* The rest add up. */
	COLUMN_TIME,
	COLUMN_PERCENT, /* a time, as a share of the table's span */
	COLUMN_COUNT,
};

struct column {
	const char *heading;
	const char *field;
	enum column_style style;
	/* In place of a field. A wide table takes the field, if there is one. */
	void (*note)(const struct record *record, char out[NOTE_SIZE]);
	const char *(*suffix)(const struct record *record); /* follows the field in a wide table */
};

struct layout {
	/* The records that it takes. */
	const char *type;
	enum span_scope scope;
	const char *with;    /* if set, only those that have this field */
	const char *without; /* if set, only those that do not */
	const char *nonzero; /* if set, only those in which this field is not 0 */

	const char *title;	 /* for a table of the summary */
	const char *merge_by[2]; /* if set, records that agree in these fields share a row */
	const char *rank_by[2];	 /* the rows with the greatest sum of these come first */
	bool grouped;		 /* after ranking, order by the first column */
	bool whole;		 /* every row is kept, and there is no row of sums */
	const char *histograms;	 /* if its records have a distribution, the field that names it */
	struct column columns[TABLE_MAX_COLUMNS]; /* the unused ones have no heading */
};

struct table_cell {
	bool known;
	u64 number;
	char *text;
};

/* Its buckets leave no gap: an empty one stands for each run of them. */
struct histogram {
	struct bucket *buckets;
	size_t count;
	u64 most; /* the greatest count of one */
};

struct table_row {
	u64 rank;
	size_t serial;
	u64 depth;
	char *caption;
	struct histogram powers; /* of two; kept only if the table asks for them */
	struct histogram linear;
	struct table_cell cells[TABLE_MAX_COLUMNS];
};

/* Set the first four, and zero the rest. */
struct table {
	const struct layout *layout;
	size_t top; /* rows to keep; 0 for all */
	bool powers;
	bool wide; /* it need not fit a terminal */
	u64 span_ns;
	struct vec rows;
	struct table_row other; /* the sum of the rows that were not kept */
	size_t other_count;
	struct table_row all;
	struct map merged;
};

/* The number of columns. */
size_t layout_width(const struct layout *layout);

/* Whether any of its columns adds up. */
bool layout_has_sums(const struct layout *layout);

/* Adds @record if the layout takes it. Returns 0 or -ENOMEM. */
int table_add(struct table *table, const struct record *record);

/* Puts the rows in order and folds those past the top. Nothing is added after this. */
void table_finish(struct table *table);

/* Empties it for another round. */
void table_clear(struct table *table);

#endif
