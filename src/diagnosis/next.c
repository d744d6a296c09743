// SPDX-License-Identifier: MIT
#include "diagnosis/next.h"

#include "util/command_line.h"
#include "util/text.h"

/* In the order of the TRY_ bits. */
static const struct {
	const char *word;
	const char *letter;
	const char *view;     /* that it turns on, or NULL */
	const char *backends; /* that can give it */
} options_to_try[] = {
	{ "--downstream", NULL, NULL, "bpf" },
	{ "--wakers", NULL, "wakers", "bpf ftrace" },
	{ "--blame", NULL, "blame", "bpf ftrace" },
	{ "--profile", NULL, "profile", "bpf" },
	{ "--threads", "-t", NULL, "bpf ftrace proc" },
	{ "--syscalls", NULL, "syscall", "bpf ftrace" },
	{ "--tree", NULL, "tree", "bpf ftrace" },
	{ "--args", NULL, NULL, "bpf ftrace" },
};

unsigned int untried_options(unsigned int options, const struct record *start)
{
	const char *backend = record_text(start, F_backend);

	if (record_number(start, F_downstream)) /* which is among the target's words */
		options &= ~TRY_DOWNSTREAM;
	for (size_t i = 0; i < ARRAY_SIZE(options_to_try); i++) {
		const char *letter = options_to_try[i].letter, *view = options_to_try[i].view;

		if (record_lists(start, F_options, options_to_try[i].word) ||
		    (letter && record_lists(start, F_options, letter)) ||
		    (view && record_lists(start, F_views, view)) ||
		    !text_lists(options_to_try[i].backends, backend, strlen(backend)))
			options &= ~(1U << i);
	}
	return options;
}

/* A run that an earlier release saved has only the target's words, joined by spaces. */
static char *quote_target(const struct record *start)
{
	const struct value *args = record_get(start, F_target_args);
	const char *kind = record_text(start, F_target_kind);

	if (record_has(start, F_target_quoted))
		return strdup(record_text(start, F_target_quoted));
	if (args->number)
		return command_line_quote(args->texts, args->number);
	return text_new("%s%s",
			!strcmp(kind, "pid")	 ? "-p " :
			!strcmp(kind, "cgroup")	 ? "--cgroup " :
			!strcmp(kind, "command") ? "-- " :
						   "",
			record_text(start, F_target));
}

/* A run that an earlier release saved has only its options for --slow. */
char *next_command(unsigned int options, const struct record *start)
{
	const struct value *words =
		record_get(start, record_has(start, F_options) ? F_options : F_slow_args);
	char *kept = command_line_quote(words->texts, words->number), *target = quote_target(start);
	char added[128] = "", *end = added, *command = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(options_to_try); i++)
		if (options & 1U << i)
			end = stpcpy(stpcpy(end, options_to_try[i].word), " ");
	if (kept && target)
		command = text_new("procstat %s%s%s%s", kept, *kept ? " " : "", added, target);
	free(kept);
	free(target);
	return command;
}
