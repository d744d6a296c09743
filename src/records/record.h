/* SPDX-License-Identifier: MIT */
/*
 * A record is one line of output data: a type, and a value for each of the type's fields. Views
 * make records and reports write them out. A record does not own the strings and lists in it.
 */
#pragma once

#include <stddef.h>
#include <string.h>

#include "records/ids.h"
#include "stats/distribution.h"
#include "util/util.h"

#define SCHEMA_VERSION 1
#define RECORD_MAX_FIELDS 36

enum field_kind {
	FIELD_NUMBER,
	FIELD_FLAG,
	FIELD_TEXT,    /* any bytes */
	FIELD_LIST,    /* of texts */
	FIELD_COUNTS,  /* a number for each of a list of names */
	FIELD_BUCKETS, /* a histogram */
	FIELD_NUMBERS, /* a list of numbers, stored like FIELD_COUNTS without the names */
	FIELD_REAL,    /* a double, stored in the bits of a number. No run has one */
	FIELD_KINDS
};

/* What a field means when records are added up; see records/aggregator.h. */
enum field_role {
	ROLE_LATEST,  /* the last value that was set */
	ROLE_KEY,     /* records are added together only if they agree in all of their keys */
	ROLE_SUM,     /* numbers, counts or buckets that add up, to at most INT64_MAX */
	ROLE_COUNTER, /* a number that adds up and wraps round, as a Prometheus counter may */
	ROLE_MIN,
	ROLE_MAX,
	ROLE_SAMPLES, /* a distribution's count: a sum, and the first of DISTRIBUTION_FIELDS */
	ROLE_DERIVED, /* worked out again from the other fields of the distribution */
	/* The rest hold a proc_id. A replay needs to know them to compact exited processes. */
	ROLE_MEMBER,	    /* a key: the member that the record is about; see PROCESS_FIELDS */
	ROLE_OTHER_PROCESS, /* a key: a second process, member or not; see PROCESS_FIELDS */
	ROLE_LINK,	    /* like ROLE_LATEST: a reference to a process, such as the parent */
};

struct field {
	enum field_id id;
	enum field_kind kind;
	enum field_role role;
};

// clang-format off
#define KEY_FIELD(id) { id, FIELD_NUMBER, ROLE_KEY }
#define NAME_FIELD(id) { id, FIELD_TEXT, ROLE_KEY }
#define SUM_FIELD(id) { id, FIELD_NUMBER, ROLE_SUM }
#define LINK_FIELD(id) { id, FIELD_NUMBER, ROLE_LINK }

/* The three fields that name a process. A replay relies on their being in this order. */
#define PROCESS_FIELDS(pid, id, comm, role) \
	KEY_FIELD(pid), { id, FIELD_NUMBER, role }, { comm, FIELD_TEXT }
// clang-format on

struct record;

struct record_type {
	enum type_id id;
	const struct field *fields;
	size_t field_count;
	bool log;	 /* part of the running log, which a summary-only run leaves out */
	bool in_summary; /* but such a run keeps these log records, though not as text */
	bool defines;	/* later records refer to it, so an excerpt has it even if it came before */
	bool scoped;	/* its records have a timeframe */
	bool momentary; /* its records do not add up to a total of the same type */
	/* For log records that the summary counts; else NULL. See record_for_summary(). */
	bool (*for_summary)(const struct record *record, struct record *out);
};

// clang-format off
/*
 * Initialises a struct record_type from its id, its array of fields, and designated initialisers
 * for the rest. It fails to compile if a record has no room for so many fields.
 */
#define RECORD_TYPE(type_id, field_array, ...) { \
	.id = (type_id), .fields = (field_array), \
	.field_count = ARRAY_SIZE(field_array) + 0 * sizeof(struct { \
		_Static_assert(ARRAY_SIZE(field_array) <= RECORD_MAX_FIELDS, "too many fields"); \
		char unused; \
	}), __VA_ARGS__ }
// clang-format on

enum value_state {
	VALUE_ABSENT, /* the field does not apply */
	VALUE_NULL,   /* it applies, but is not known */
	VALUE_SET,
};

struct value {
	enum value_state state;
	u64 number; /* a number, a flag, or how many texts, counts or buckets there are */
	const char *text;
	const char *const *texts;
	const u64 *counts;
	const struct bucket *buckets;
};

enum timeframe_scope {
	SCOPE_NONE,
	SCOPE_INTERVAL,
	SCOPE_TOTAL,
};

/* The stretch of time that a record's figures cover. */
struct timeframe {
	enum timeframe_scope scope;
	u64 ns;
};

struct record {
	const struct record_type *type;
	u64 time; /* nanoseconds since the epoch; the sink sets it */
	struct timeframe timeframe;
	struct value values[RECORD_MAX_FIELDS]; /* in the order of the type's fields */
};

/* A receiver of records. */
struct sink {
	void (*put)(struct sink *sink, struct record *record);
};

static inline void sink_put(struct sink *sink, struct record *record)
{
	sink->put(sink, record);
}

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

/* An id of 0 becomes null. For a PID, it means one outside procstat's PID namespace. */
static inline struct value value_id(u64 id)
{
	return value_if(id, id);
}

static inline struct value value_real(double real)
{
	struct value value = { .state = VALUE_SET };

	memcpy(&value.number, &real, sizeof(real));
	return value;
}

static inline double value_as_real(const struct value *value)
{
	double real;

	memcpy(&real, &value->number, sizeof(real));
	return real;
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
	return (struct value){
		.state = VALUE_SET, .number = count, .texts = names, .counts = counts
	};
}

static inline struct value value_buckets(const struct bucket *buckets, size_t count)
{
	return (struct value){ .state = VALUE_SET, .number = count, .buckets = buckets };
}

static inline struct value value_itself(struct value value)
{
	return value;
}

// clang-format off
#define value_of(what) _Generic((what), struct value: value_itself, char *: value_text, \
	const char *: value_text, default: value_number)(what)
// clang-format on

static inline double percent_of(u64 part, u64 whole)
{
	return 100.0 * (double)part / (double)max_u64(whole, 1);
}

/* The name of a scope other than SCOPE_NONE. */
static inline const char *scope_name(enum timeframe_scope scope)
{
	return scope == SCOPE_TOTAL ? "total" : "interval";
}

/* Whether a field with @role is the id in the middle of PROCESS_FIELDS. */
static inline bool role_names_process(enum field_role role)
{
	return role == ROLE_MEMBER || role == ROLE_OTHER_PROCESS;
}

/*
 * Fills @out with what a log record adds to the summary: an `exec` record gives a `spawn_count`
 * record with one call. Returns false if it adds nothing. @out borrows the strings of @record.
 */
static inline bool record_for_summary(const struct record *record, struct record *out)
{
	return record->type->for_summary && record->type->for_summary(record, out);
}

static inline bool record_is(const struct record *record, enum type_id type)
{
	return record->type->id == type;
}

/* Whether @record is the last of an interval or of the run. */
static inline bool record_closes(const struct record *record)
{
	return record_is(record, T_interval) || record_is(record, T_end);
}

bool type_has(const struct record_type *type, enum field_id field);

/* A record of @type, with the values of those of its fields that @record has too. */
struct record record_as(const struct record_type *type, const struct record *record);

/* For code that takes records of any type: the value of @field, absent if the type lacks it. */
const struct value *record_find(const struct record *record, enum field_id field);

/*
 * For the functions below, the record's type must have @field. If it does not, a read gives an
 * absent value and a write is dropped. But with PROCSTAT_STRICT in the environment, as in all the
 * tests, the program aborts.
 */
const struct value *record_get(const struct record *record, enum field_id field);
struct value *record_field(struct record *record, enum field_id field);

/* Sets a field to a number, a text, which may be NULL, or a struct value. */
#define record_set(record, field, what) (*record_field(record, field) = value_of(what))

/* Whether the field is set, that is, neither absent nor null. */
static inline bool record_has(const struct record *record, enum field_id field)
{
	return record_get(record, field)->state == VALUE_SET;
}

/* A field's number, or 0 if it has none. */
static inline u64 record_number(const struct record *record, enum field_id field)
{
	return record_get(record, field)->number;
}

/* A field's text, or "-" if it has none. */
const char *record_text(const struct record *record, enum field_id field);

/* Whether a FIELD_LIST field contains @text. */
bool record_lists(const struct record *record, enum field_id field, const char *text);
