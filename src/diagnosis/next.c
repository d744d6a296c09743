// SPDX-License-Identifier: MIT
#include "diagnosis/next.h"

#include "util/command_line.h"
#include "util/text.h"

static const char *first_new_option(unsigned int options, const struct record *start,
				    bool has_thread_rows)
{
	bool on_bpf = !strcmp(record_text(start, F_backend), "bpf");

	if (options & TRY_DOWNSTREAM && !record_number(start, F_downstream))
		return "--downstream";
	if (options & TRY_WAKERS && !record_lists(start, F_views, "wakers"))
		return "--wakers";
	if (options & TRY_PROFILE && !record_lists(start, F_views, "profile") && on_bpf)
		return "--profile";
	if (options & TRY_THREADS && !has_thread_rows)
		return "--threads";
	if (options & TRY_SYSCALLS && !record_lists(start, F_views, "syscall"))
		return "--syscalls";
	if (options & TRY_BLAME && !record_lists(start, F_views, "blame"))
		return "--blame";
	return options & TRY_TREE && !record_lists(start, F_views, "tree") ? "--tree" : NULL;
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

int next_command(char **command, const struct finding *finding, const struct record *start,
		 bool has_thread_rows)
{
	const char *option = first_new_option(finding->options, start, has_thread_rows);
	const struct value *slow_args = record_get(start, F_slow_args);
	char *slow = command_line_quote(slow_args->texts, slow_args->number);
	char *target = quote_target(start);

	*command = NULL;
	if (option && slow && target)
		*command = finding->rule == RULE_slow_calls ?
				   text_new("procstat %s %s %s", option, slow, target) :
				   text_new("procstat %s %s", option, target);
	free(slow);
	free(target);
	return option && !*command ? -ENOMEM : 0;
}
