/* SPDX-License-Identifier: MIT */
/* The generic records that views make and reports draw. A record owns none of its strings. */
#ifndef RECORDS_RECORD_H
#define RECORDS_RECORD_H

#include <stddef.h>

#include "stats/distribution.h"

#define SCHEMA_VERSION 1
#define RECORD_MAX_FIELDS 32

enum field_kind {
	FIELD_NUMBER,
	FIELD_FLAG,
	FIELD_TEXT,   /* any bytes */
	FIELD_LIST,   /* of texts */
	FIELD_COUNTS, /* a number for each of a list of names */
	FIELD_BUCKETS,
	FIELD_NUMBERS, /* a list of them, kept as counts with no names */
};

/* How a field of a total comes from those of the intervals. */
enum field_role {
	ROLE_LATEST,
	ROLE_KEY, /* with the other keys, it tells one record of a span from the next */
	ROLE_SUM,
};

struct field {
	const char *name; /* ends in the unit, if there is one */
	enum field_kind kind;
	enum field_role role;
};

struct record_type {
	const char *name;
	const struct field *fields;
	size_t field_count;
	bool log;    /* part of the running log, which a summary-only run leaves out */
	bool scoped; /* its records have a span */
};

enum value_state {
	VALUE_ABSENT, /* the field does not apply */
	VALUE_NULL,   /* it applies, but is not known */
	VALUE_SET,
};

struct value {
	enum value_state state;
	u64 number; /* also a flag, and how many texts, counts or buckets there are */
	const char *text;
	const char *const *texts;
	const u64 *counts;
	const struct bucket *buckets;
};

enum span_scope {
	SCOPE_NONE,
	SCOPE_INTERVAL,
	SCOPE_TOTAL,
};

/* The stretch of time that a record's figures cover. */
struct span {
	enum span_scope scope;
	u64 ns;
};

struct record {
	const struct record_type *type;
	u64 time; /* nanoseconds since the epoch; the sink sets it */
	struct span span;
	struct value values[RECORD_MAX_FIELDS]; /* in the order of the type's fields */
};

/* Where records go. */
struct sink {
	void (*put)(struct sink *sink, struct record *record);
};

static inline struct value value_null(void)
{
	return (struct value){ .state = VALUE_NULL };
}

static inline struct value value_number(u64 number)
{
	return (struct value){ .state = VALUE_SET, .number = number };
}

static inline struct value value_if(bool known, u64 number)
{
	return known ? value_number(number) : value_null();
}

/* Null for the 0 that stands for an id outside procstat's PID namespace. */
static inline struct value value_id(u64 id)
{
	return value_if(id, id);
}

static inline struct value value_text(const char *text)
{
	return (struct value){ .state = text ? VALUE_SET : VALUE_NULL, .text = text };
}

static inline struct value value_list(const char *const *texts, size_t count)
{
	return (struct value){ .state = VALUE_SET, .number = count, .texts = texts };
}

static inline struct value value_counts(const char *const *names, const u64 *counts, size_t count)
{
	return (struct value){ VALUE_SET, count, NULL, names, counts };
}

static inline struct value value_buckets(const struct bucket *buckets, size_t count)
{
	return (struct value){ .state = VALUE_SET, .number = count, .buckets = buckets };
}

static inline double percent_of(u64 part, u64 whole)
{
	return 100.0 * (double)part / (double)max_u64(whole, 1);
}

/* The name of a scope other than SCOPE_NONE. */
static inline const char *scope_name(enum span_scope scope)
{
	return scope == SCOPE_TOTAL ? "total" : "interval";
}

bool record_is(const struct record *record, const char *type);

/* The value of the field with that name; an absent one if the type has no such field. */
const struct value *record_get(const struct record *record, const char *name);

bool record_has(const struct record *record, const char *name);

/* A field's number, or 0 if it has none. */
u64 record_number(const struct record *record, const char *name);

/* Whether @list, a field of texts, has @text in it. */
bool record_lists(const struct record *record, const char *list, const char *text);

/* A field's text, or "-" if it has none. */
const char *record_text(const struct record *record, const char *name);

#endif
