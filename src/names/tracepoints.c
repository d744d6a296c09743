// SPDX-License-Identifier: MIT
#include "names/tracepoints.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/file.h"
#include "util/machine.h"
#include "util/near.h"
#include "util/text.h"

#define LINE_SIZE 128

static int open_tracefs(void)
{
	int root = open("/sys/kernel/tracing", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (root >= 0 && !faccessat(root, "events", X_OK, AT_EACCESS))
		return root;
	if (root >= 0)
		close(root);
	return machine_private_tracefs();
}

/* Opens the list of tracepoints, in which each line is "GROUP:EVENT". NULL on failure. */
static FILE *open_list(void)
{
	int root = open_tracefs();
	FILE *list = root < 0 ? NULL : file_open(root, "available_events");

	if (root >= 0)
		close(root);
	return list;
}

static int not_found(const char *wanted, struct error *error)
{
	struct near_names near = { .wanted = wanted };
	char line[LINE_SIZE], text[NEAR_TEXT_SIZE];
	FILE *list = open_list();

	while (list && fscanf(list, "%127s", line) == 1)
		near_offer(&near, line);
	if (list)
		fclose(list);
	return error_set(error, -EINVAL, "tracefs lists them in available_events",
			 "the kernel has no tracepoint %s%s", wanted, near_text(&near, text));
}

int tracepoint_find(const char *group, const char *event, u64 *id, struct error *error)
{
	char number[24] = "", wanted[LINE_SIZE];
	int root = open_tracefs();

	if (root < 0)
		return error_set(error, -EPERM,
				 "run it as root, on a kernel that is not locked down",
				 "cannot read the kernel's tracepoints: %s", strerror(-root));
	snprintf(wanted, sizeof(wanted), "%s:%s", group, event);
	/* The group called ftrace holds the tracers' own trace records, not tracepoints. */
	if (!strpbrk(wanted, "/.") && strcmp(group, "ftrace") != 0)
		file_read(root, number, sizeof(number), "events/%s/%s/id", group, event);
	close(root);
	*id = strtoull(number, NULL, 10);
	return *id ? 0 : not_found(wanted, error);
}

/* Guesses the name of the system call that a kernel function serves. */
static void guess_syscall(const char *function, char call[LINE_SIZE / 2])
{
	static const char *const starts[] = { "__x64_sys_", "__arm64_sys_", "__do_sys_", "do_sys_",
					      "__sys_",	    "ksys_",	    "vfs_",	 "do_" };
	const char *name = strstr(function, "write_iter") ? "write" :
			   strstr(function, "read_iter")  ? "read" :
							    function;

	for (size_t i = 0; name == function && i < ARRAY_SIZE(starts); i++)
		if (text_starts(function, starts[i]))
			name += strlen(starts[i]);
	snprintf(call, LINE_SIZE / 2, "%s", name);
}

bool tracepoint_suggest(const char *function, bool on_return, char probe[SUGGESTION_SIZE])
{
	char line[LINE_SIZE], call[LINE_SIZE / 2], events[3][LINE_SIZE];
	size_t best = ARRAY_SIZE(events);
	FILE *list = open_list();

	guess_syscall(function, call);
	snprintf(events[0], LINE_SIZE, ":%s_%s", function, on_return ? "exit" : "enter");
	snprintf(events[1], LINE_SIZE, ":%s", on_return ? "" : function);
	snprintf(events[2], LINE_SIZE, ":sys_%s_%s", on_return ? "exit" : "enter", call);
	while (list && fscanf(list, "%127s", line) == 1) {
		for (size_t i = 0; i < best; i++) {
			if (strcmp(strchrnul(line, ':'), events[i]) != 0)
				continue;
			best = i;
			snprintf(probe, SUGGESTION_SIZE, "tracepoint:%s", line);
		}
	}
	if (list)
		fclose(list);
	return best < ARRAY_SIZE(events);
}
