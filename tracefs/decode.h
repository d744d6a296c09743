/* SPDX-License-Identifier: MIT */
/* Finds a binary trace record's handler and fields, from the kernel's own format files. */
#pragma once

#include "tracefs/streams.h"

struct tracker;
struct trace_event;

#define SPEC_FIELDS 5

struct event_spec {
	const char *system;
	const char *name;
	/* Returns 0 or -ENOMEM. */
	int (*handle)(struct tracker *tracker, const struct trace_event *event);
	int variant;			 /* for a handler that serves several events */
	const char *fields[SPEC_FIELDS]; /* a kernel may lack one whose name starts with '?' */
	bool optional;			 /* a kernel or an architecture may lack the event */
};

struct event_format {
	struct event_spec spec;
	struct tep_event *parsed;
	const struct tep_format_field *fields[SPEC_FIELDS];
};

struct trace_event {
	const struct trace_record *record;
	const struct event_format *format;
	u32 tid; /* the task that was running */
};

/* All zeros is an empty decoder. */
struct decoder {
	struct tep_handle *tep;
	struct vec formats; /* by event id, with gaps */
	const struct tep_format_field *id;
	const struct tep_format_field *tid;
};

/* Reads an event's format. Fails with -ENOENT if the kernel lacks the event or a field. */
int decoder_add(struct decoder *decoder, const struct event_spec *spec);

/* Adds each event of @specs, which ends with an unnamed entry, and enables it in @instance. */
int decoder_enable(struct decoder *decoder, struct tracefs_instance *instance,
		   const struct event_spec *specs, struct error *error);

/* Whether an event that has been added has @field. */
bool decoder_has_field(const struct decoder *decoder, const char *system, const char *name,
		       const char *field);

/* Fills @event. Returns false for a trace record of an event that was not added. */
bool decoder_read(const struct decoder *decoder, const struct trace_record *record,
		  struct trace_event *event);

void decoder_release(struct decoder *decoder);

/* These give 0 or NULL for a field that is missing, or lies outside the record. */
u64 field_number(const struct trace_record *record, const struct tep_format_field *field);
const char *field_text(const struct trace_record *record, const struct tep_format_field *field);

/* The fields that the event's spec names, by their index in the spec. */
static inline u64 event_number(const struct trace_event *event, int index)
{
	return field_number(event->record, event->format->fields[index]);
}

/* One of the 64-bit words of a field that is an array of them. */
static inline u64 event_word(const struct trace_event *event, int index, int word)
{
	struct tep_format_field one = *event->format->fields[index];

	one.size = sizeof(u64);
	one.offset += word * one.size;
	return field_number(event->record, &one);
}

static inline const char *event_text(const struct trace_event *event, int index)
{
	return field_text(event->record, event->format->fields[index]);
}
