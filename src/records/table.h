/* SPDX-License-Identifier: MIT */
/*
 * Builds tables from records, as a view's layout describes them. A table holds raw numbers and
 * text; each report decides how to draw them.
 */
#pragma once

#include "records/record.h"
#include "util/map.h"
#include "util/vec.h"

#define TABLE_MAX_COLUMNS 22
#define NOTE_SIZE 48

enum column_style {
	COLUMN_ID,
	COLUMN_NAME,
	COLUMN_ADDRESS, /* a name in the first column; if too long, it loses its start */
	COLUMN_NOTE,	/* a word, which is never shortened */
	COLUMN_TAIL,	/* text for the rest of the line; if too long, it loses its start */
	COLUMN_BRANCH,	/* a name in a tree, indented by the record's `depth` */
	COLUMN_PROSE,	/* a sentence; its table has no other column, except a COLUMN_COMMAND */
	COLUMN_COMMAND, /* a command line that follows a sentence. Under a title, such rows are
			   numbered */
	COLUMN_FIGURE,	/* a note that is aligned to the right, as a number is */
	COLUMN_LENGTH,	/* a duration that makes no sense to add up, such as a mean */
	/* The styles from here on are added up in the rows "other" and "all". */
	COLUMN_TIME,
	COLUMN_PERCENT, /* a time, as a share of the table's timeframe or of `percent_of` */
	COLUMN_COUNT,
	COLUMN_RATE, /* from rate_of() */
	COLUMN_BYTES,
};

struct column {
	const char *heading;
	enum field_id field;
	enum column_style style;
	/* If set, makes the cell's text. A wide table prefers `field`, if that is set too. */
	void (*note)(const struct record *record, char out[NOTE_SIZE]);
	/* If set, gives text to append to the field's. It is not appended to a note. */
	const char *(*suffix)(const struct record *record);
	bool optional; /* a COLUMN_PERCENT that is left out if it is slight in every row */
};

enum layout_use {
	IN_SUMMARY,
	IN_INTERVALS,
	IN_BOTH, /* the tables of the intervals have no title and no histograms */
};

struct layout {
	enum layout_use use;
	/* Which records become rows. */
	enum type_id type;
	enum field_id with;    /* if set, only those that have this field */
	enum field_id without; /* if set, only those that lack this field */
	enum field_id nonzero; /* if set, only those in which this field is not 0 */

	const char *title;
	enum field_id merge_by[2]; /* if set, records that agree in these fields share a row */
	enum field_id rank_by[3];  /* the rows with the greatest sum of these come first */
	enum field_id also_keep;   /* if set, the few rows with the most of this are kept too */
	enum field_id percent_of;  /* if set, the field that a row's percentages are of */
	bool leads;		   /* the table comes before those of all other views */
	bool by_process;	   /* where a run has groups, a short report leaves the table out */
	bool concludes;		   /* but in text it comes last, where the eye rests */
	bool grouped;		   /* after ranking, order by the first column */
	bool keeps_all;		   /* every row is kept, and there is no row of sums */
	bool histograms;	   /* each row has its histograms drawn */
	enum field_id caption;	   /* the histograms' caption; if not set, they take the title */
	/* If set, a short summary has the table only if this is true of one of its records. */
	bool (*matters)(const struct record *record);
	struct column columns[TABLE_MAX_COLUMNS]; /* the unused ones have no heading */
};

struct table_cell {
	bool known;
	u64 number;
	char *text;
};

/* The buckets are contiguous: each gap in the data is filled with one empty bucket. */
struct histogram {
	struct bucket *buckets;
	size_t count;
	u64 most; /* the count of the fullest bucket */
};

struct table_row {
	u64 rank;
	u64 second_rank;	 /* by the layout's `also_keep` */
	u64 whole_ns;		 /* by its `percent_of` */
	size_t serial;		 /* the order of arrival, which breaks ties in rank */
	u64 depth;		 /* in a tree */
	char *caption;		 /* of the histograms */
	struct histogram powers; /* by powers of two; empty unless the table has `powers` set */
	struct histogram linear;
	size_t width;
	struct table_cell *cells;
};

struct table_setup {
	const struct layout *layout;
	const struct view *view; /* whose layout it is */
	bool of_interval;	 /* the table shows an interval, and not the summary */
	size_t top;		 /* rows to keep; 0 for all */
	bool powers;		 /* keep each row's histogram by powers of two */
	bool wide;		 /* the table need not fit a terminal */
	bool omitted;		 /* it takes no rows */
};

/* Set `setup`, zero the rest, and call table_clear(). */
struct table {
	struct table_setup setup;
	struct layout layout; /* a copy, from which columns can be dropped */
	u64 timeframe_ns;
	struct vec rows;
	struct table_row other; /* the sum of the rows that were truncated */
	size_t other_count;
	bool matters;
	struct table_row all; /* the sum of all rows */
	struct map merged;    /* the rows, by the values of the layout's `merge_by` fields */
	struct table_cell sum_cells[2][TABLE_MAX_COLUMNS]; /* those of `other` and `all` */
};

/* The number of columns. */
size_t layout_width(const struct layout *layout);

/* Whether any of its columns adds up. */
bool layout_has_sums(const struct layout *layout);

/* Adds @record if the layout takes it. Returns 0 or -ENOMEM. */
int table_add(struct table *table, const struct record *record);

/*
 * Sorts the rows, truncates them to `top`, and drops the optional columns that are slight. Add no
 * more rows until table_clear().
 */
void table_finish(struct table *table);

/* Drops the least of the optional columns from a finished table. Returns false if there is none. */
bool table_drop_column(struct table *table);

/* The time that @row's percentages are of. */
static inline u64 table_whole_ns(const struct table *table, const struct table_row *row)
{
	return table->layout.percent_of ? row->whole_ns : table->timeframe_ns;
}

/* Frees the rows. The table can then be filled again. */
void table_clear(struct table *table);
