// SPDX-License-Identifier: MIT
#include "tracefs/instances.h"

#include <limits.h>
#include <string.h>

/*
 * The top level's buffer stays tiny until its first use. On Linux 6.1, sizing any instance counts
 * as that use, which would leave the next tracer with 7 kB. So in that case the top level is set to
 * the size that it would have expanded to.
 */
static int set_size(struct tracefs_instance *instance, size_t kb)
{
	char before[SETTING_SIZE], after[SETTING_SIZE];
	char *promised = strstr(setting_read(NULL, "buffer_size_kb", before), "expanded: ");
	int result;

	result = setting_write_number(instance, "buffer_size_kb", kb);
	if (promised && !strchr(setting_read(NULL, "buffer_size_kb", after), '(')) {
		promised[strcspn(promised, ")")] = '\0';
		setting_write(NULL, "buffer_size_kb", strchr(promised, ' ') + 1);
	}
	return result;
}

int session_instance(struct session *session, const char *role, size_t kb,
		     struct tracefs_instance **instance, struct error *error)
{
	char name[NAME_MAX];
	int result;

	snprintf(name, sizeof(name), "%s_%s", session->name, role);
	*instance = tracefs_instance_create(name);
	if (!*instance)
		return setting_failure("an instance", -errno, error);
	if (vec_push(&session->instances, *instance)) {
		tracefs_instance_free(*instance);
		return error_no_memory(error);
	}
	if (!kb)
		return 0;
	/* Options are copied from the top level. Without overwrite, an overrun is not reported. */
	result = setting_write(*instance, "options/overwrite", "1");
	if (!result)
		result = setting_write(*instance, "trace_clock", "mono");
	if (!result)
		result = set_size(*instance, kb);
	return result ? setting_failure("a trace buffer", result, error) : 0;
}
