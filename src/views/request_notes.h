/* SPDX-License-Identifier: MIT */
/* Sentences about requests and calls, for what their tables have no column for. */
#pragma once

#include "records/view.h"

/*
 * Says in one line how an interval of @span_ns went. @requests and @calls are the sums of its
 * `request` and of its `peer` records. Either may be NULL.
 */
void say_interval(const struct presenter_context *context, const struct record *requests,
		  const struct record *calls, u64 span_ns);

/*
 * Says what went wrong at the address of a `request` or a `peer` record, and what its figures are
 * if they are not those of questions and answers. The sentences have the type @id.
 */
void say_notes(const struct presenter_context *context, enum type_id id,
	       const struct record *record);

/* Whether a `request` record has nothing to show but its address. */
bool listener_is_idle(const struct record *request);

/* Names, in one sentence, the first few of the @requests that are idle. */
void say_idle_listeners(const struct presenter_context *context, const struct record *requests,
			size_t count);
