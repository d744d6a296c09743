// SPDX-License-Identifier: MIT
#include "records/labels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/name.h"
#include "util/text.h"

#define BARE_SIZE 512
#define LONGEST_ADDRESS 47 /* that of [IPv6]:port */

const char *process_label(char out[LABEL_SIZE], const struct record *record)
{
	if (record_has(record, F_pid))
		snprintf(out, LABEL_SIZE, "%.15s[%llu]", record_text(record, F_comm),
			 record_number(record, F_pid));
	else
		snprintf(out, LABEL_SIZE, "%.15s[-]", record_text(record, F_comm));
	return out;
}

const char *owner_label(char out[LABEL_SIZE], const struct record *record)
{
	if (!record_has(record, F_tid) ||
	    record_number(record, F_tid) == record_number(record, F_pid))
		return process_label(out, record);
	snprintf(out, LABEL_SIZE, "%.15s[%u/%u]", record_text(record, F_thread_comm),
		 (u32)record_number(record, F_pid), (u32)record_number(record, F_tid));
	return out;
}

const char *waker_label(char out[WAKER_SIZE], const struct record *record)
{
	const char *context = record_text(record, F_by_context),
		   *comm = record_text(record, F_by_comm);
	u64 pid = record_number(record, F_by_pid), tid = record_number(record, F_by_tid);

	if (!record_has(record, F_by_comm))
		snprintf(out, WAKER_SIZE, "%s",
			 !strcmp(context, "timer")   ? "a timer" :
			 !strcmp(context, "softirq") ? "a softirq" :
			 !strcmp(context, "irq")     ? "an interrupt" :
						       "(unknown)");
	else if (!pid)
		snprintf(out, WAKER_SIZE, "%.15s[-]", comm);
	else if (tid && tid != pid)
		snprintf(out, WAKER_SIZE, "%.15s[%llu/%llu]", comm, pid, tid);
	else
		snprintf(out, WAKER_SIZE, "%.15s[%llu]", comm, pid);
	return out;
}

static char *keep_end(char *out, size_t width, const char *text)
{
	size_t length = strlen(text);

	if (length > width)
		snprintf(out, width + 1, "+%s", text + length - (width - 1));
	else
		snprintf(out, width + 1, "%s", text);
	return out;
}

/* Drops parameters, template arguments and GCC's " [clone ...]". Rust's <T as Trait>::f is T::f. */
static void strip_brackets(char bare[BARE_SIZE], const char *name)
{
	struct rust_method method;
	char *copy = strdup(name), *clone = copy ? strstr(copy, " [clone ") : NULL;

	if (clone)
		*clone = '\0';
	if (copy && name_split_rust_method(name, &method))
		sprintf(copy, "%.*s%s", method.type_length, method.type, method.rest);
	if (copy)
		name_drop_arguments(copy);
	snprintf(bare, BARE_SIZE, "%s", copy ? copy : name);
	free(copy);
}

char *shorten_function(char *out, size_t width, const char *name)
{
	char bare[BARE_SIZE];

	if (strlen(name) <= width)
		return keep_end(out, width, name);
	strip_brackets(bare, name);
	return keep_end(out, width, bare);
}

/*
 * A step is a list of probes such as kind:path:name, with commas between them. Returns the end of
 * the first probe, and points @name at what follows its last single colon.
 */
static const char *first_probe(const char *step, const char **name)
{
	const char *at = *name = step;

	while (*at && *at != ',') {
		size_t length = name_operator_length(step, at, NULL);
		const char *group_end = strchr("(<[{", *at) ? name_group_end(at) : NULL;

		if (length)
			at += length;
		else if (group_end)
			at = group_end;
		else if (at[0] == ':' && at[1] == ':')
			at += 2;
		else if (*at++ == ':')
			*name = at;
	}
	return at;
}

char *shorten_step(char *out, size_t width, const char *step)
{
	char bare[BARE_SIZE], text[2 * BARE_SIZE], *whole;
	const char *name, *end, *more;

	if (strlen(step) <= width)
		return keep_end(out, width, step);
	end = first_probe(step, &name);
	more = *end ? ",..." : "";
	whole = strndup(name, (size_t)(end - name));
	strip_brackets(bare, whole ? whole : name);
	free(whole);
	if (snprintf(text, sizeof(text), "%.*s%s%s", (int)(name - step), step, bare, more) >
	    (int)width)
		snprintf(text, sizeof(text), "%s%s", bare, more);
	return keep_end(out, width, text);
}

const char *protocol_suffix(const struct record *record)
{
	return strcmp(record_text(record, F_protocol), "udp") ? "" : "/udp";
}

const char *address_label(char out[ENDPOINT_LABEL_SIZE], const struct record *record)
{
	const char *address = record_text(record, F_address);
	const char *kept =
		text_character_start(address, address + sat_sub(strlen(address), LONGEST_ADDRESS));

	return text_format(out, ENDPOINT_LABEL_SIZE, "%s%s%s", kept == address ? "" : "+", kept,
			   protocol_suffix(record));
}

const char *endpoint_label(char out[ENDPOINT_LABEL_SIZE], const struct record *record)
{
	char address[ENDPOINT_LABEL_SIZE];

	if (!record_has(record, F_comm))
		return address_label(out, record);
	return text_format(out, ENDPOINT_LABEL_SIZE, "%.15s %s %s", record_text(record, F_comm),
			   record_is(record, T_peer) ? "to" : "on", address_label(address, record));
}

const char *rate_format(char out[DURATION_SIZE], u64 rate)
{
	double value = (double)rate / RATE_UNIT;

	if (value >= 999500)
		snprintf(out, DURATION_SIZE, "%.1fM/s", value / 1e6);
	else if (value >= 9999.5)
		snprintf(out, DURATION_SIZE, "%.0fk/s", value / 1e3);
	else if (value >= 9.95)
		snprintf(out, DURATION_SIZE, "%.0f/s", value);
	else if (value >= 0.01 || !rate)
		snprintf(out, DURATION_SIZE, "%.2g/s", value);
	else
		snprintf(out, DURATION_SIZE, "<0.01/s");
	return out;
}

const char *bytes_format(char out[DURATION_SIZE], u64 bytes)
{
	const char *unit = "KMGTPE";
	double amount = (double)bytes / 1024;

	for (; amount >= 999.5; unit++)
		amount /= 1024;
	if (bytes < 1000)
		snprintf(out, DURATION_SIZE, "%llu", bytes);
	else
		snprintf(out, DURATION_SIZE, "%.*f%c", amount < 9.95, amount, *unit);
	return out;
}
