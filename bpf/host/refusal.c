// SPDX-License-Identifier: MIT
#include "bpf/host/refusal.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "account/types.h"
#include "util/file.h"
#include "util/machine.h"
#include "util/text.h"

#define HELPER_LOOP 181 /* BPF_FUNC_loop, which kernel headers from before 5.17 lack */

/* libbpf names a refused program only in its messages, and its callback takes no context. */
static char refused_program[64];

PRINTF_LIKE(2, 0)
static int on_message(enum libbpf_print_level level, const char *format, va_list args)
{
	char *text, *rest;

	if (level == LIBBPF_DEBUG || vasprintf(&text, format, args) < 0)
		return 0;
	if (strstr(text, "BEGIN PROG LOAD LOG"))
		sscanf(text, "libbpf: prog '%63[^']", refused_program);
	for (const char *line = strtok_r(text, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest))
		debug("%s", line);
	free(text);
	return 0;
}

void refusal_listen(void)
{
	*refused_program = '\0';
	libbpf_set_print(on_message);
}

const char *refusal_release_needed(const struct utsname *system, bool has_loop)
{
	/* Distributions add bpf_loop() to older releases, so only 5.17 is known by its number. */
	if (!strcmp(system->machine, "aarch64"))
		return !has_loop || text_starts(system->release, "5.17.") ? "5.18" : NULL;
	return has_loop ? NULL : "5.17";
}

int refusal_explain(const char *step, int code, struct error *error)
{
	struct utsname system;
	const char *release;
	char remedy[32];

	/* libbpf takes a feature for missing if its test runs out of descriptors. */
	if (files_spare(MANY_FILES, error))
		return -EMFILE;
	if (code == -EMFILE || code == -ENOMEM)
		return error_set(error, code, "raise the limits on open files and memory",
				 "cannot %s the BPF programs: %s", step, strerror(-code));
	uname(&system);
	release = refusal_release_needed(
		&system, libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, HELPER_LOOP, NULL));
	if (release)
		return error_set(
			error, code,
			text_format(remedy, sizeof(remedy), "use Linux %s or later", release),
			"this kernel is too old for procstat's BPF programs");
	if (*refused_program)
		return error_set(error, code,
				 "report this as a bug, with the verifier's log, which -v shows",
				 "the kernel's verifier refused the BPF program %s",
				 refused_program);
	return error_set(error, code, "-v shows the details", "cannot %s the BPF programs: %s",
			 step, strerror(-code));
}

int refusal_foresee(struct error *error)
{
	int fd;

	if (!machine_has_capability(CAP_SYS_ADMIN) &&
	    !(machine_has_capability(CAP_BPF) && machine_has_capability(CAP_PERFMON)))
		return error_set(error, -EPERM, "run it as root, or with CAP_BPF and CAP_PERFMON",
				 "no permission to use BPF");
	fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(u32), sizeof(u32), 1, NULL);
	if (fd == -EMFILE || fd == -ENOMEM)
		return refusal_explain("load", fd, error);
	if (fd < 0)
		return error_set(error, fd, "allow bpf(2) in this container or seccomp profile",
				 "bpf(2) is refused (%s)", strerror(-fd));
	close(fd);
	return 0;
}
