// SPDX-License-Identifier: MIT
#include "tracefs/claim.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "target/proc.h"
#include "tracefs/graph.h"
#include "util/file.h"

/* Whether @name is of something that is to be removed. */
static bool is_ownerless(const struct claim *claim, const char *name, bool mine)
{
	struct proc_entry owner;
	char *end;
	int pid, failure;
	u64 birth;

	if (strncmp(name, CLAIM_PREFIX, strlen(CLAIM_PREFIX)) != 0)
		return false;
	pid = (int)strtol(name + strlen(CLAIM_PREFIX), &end, 10);
	if (pid <= 0 || *end != '_')
		return false;
	birth = strtoull(end + 1, &end, 10);
	if (*end != '_' && *end != '/')
		return false;
	if (mine && !strncmp(name, claim->name, (size_t)(end - name)))
		return true;
	failure = proc_read(claim->proc, pid, pid, &owner);
	return failure ? failure == -ENOENT || failure == -ESRCH :
			 !owner.alive || owner.birth != birth;
}

/* Removing an instance switches off its events and its tracer. */
static bool sweep_instances(const struct claim *claim, bool mine)
{
	DIR *instances = dir_open(claim->root, "instances");
	const struct dirent *entry;
	bool clean = instances;

	while (instances && (entry = readdir(instances))) {
		if (!is_ownerless(claim, entry->d_name, mine))
			continue;
		if (strstr(entry->d_name, "_" TOP_ROLE))
			clean &= graph_restore_top(claim, entry->d_name);
		else
			clean &= !unlinkat(dirfd(instances), entry->d_name, AT_REMOVEDIR) ||
				 errno == ENOENT || errno == ENODEV;
	}
	if (instances)
		closedir(instances);
	return clean;
}

/* Each line is "KIND:GROUP/EVENT ...", and an event has one for each of its probes. */
static bool sweep_probes(const struct claim *claim, bool mine)
{
	char *probes = tracefs_instance_file_read(NULL, "dynamic_events", NULL), *rest;
	const char *removed = "";
	bool clean = true;

	for (char *line = probes ? strtok_r(probes, "\n", &rest) : NULL; line;
	     line = strtok_r(NULL, "\n", &rest)) {
		char *colon = strchr(line, ':');

		line[strcspn(line, " ")] = '\0';
		if (!colon || colon == line || !strcmp(colon, removed) ||
		    !is_ownerless(claim, colon + 1, mine))
			continue;
		removed = colon;
		colon[-1] = '-';
		clean &= !dynamic_event_write(colon - 1) || errno == ENOENT;
	}
	free(probes);
	return clean;
}

bool claim_sweep(const struct claim *claim, bool mine)
{
	bool instances = sweep_instances(claim, mine);

	return sweep_probes(claim, mine) && instances;
}

int claim_open(struct claim *claim, int proc, struct error *error)
{
	struct proc_entry self;
	int result;

	*claim = (struct claim){ .proc = proc, .top_lock = -1, .lifeline = -1 };
	claim->root = trace_mount(error);
	if (claim->root < 0)
		return claim->root;
	result = proc_read(proc, getpid(), getpid(), &self);
	if (!result) {
		snprintf(claim->name, sizeof(claim->name), CLAIM_PREFIX "%d_%llu", self.pid,
			 self.birth);
		claim_sweep(claim, false);
		result = watchdog_start(claim);
	}
	if (result)
		return error_set(error, result, "check the limits on processes and open files",
				 "cannot start the watchdog for tracefs: %s", strerror(-result));
	return 0;
}

void claim_close(struct claim *claim)
{
	struct tracefs_instance *instance;
	bool clean;

	vec_for_each(instance, &claim->instances)
		tracefs_instance_free(instance);
	vec_clear(&claim->instances, NULL);
	clean = !claim->watchdog || claim_sweep(claim, true);
	if (claim->top_lock >= 0)
		close(claim->top_lock);
	if (!watchdog_stop(claim, clean))
		notice("could not remove %s from tracefs; close what has it open, and the next run will",
		       claim->name);
	if (claim->root >= 0)
		close(claim->root);
}

/*
 * The top level's buffer stays tiny until its first use. On Linux 6.1 sizing any instance counts as
 * that use, which would leave the next tracer with 7 kB. It gets the size that it was promised.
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

int claim_instance(struct claim *claim, const char *role, size_t kb,
		   struct tracefs_instance **instance, struct error *error)
{
	char name[NAME_MAX];
	int result;

	snprintf(name, sizeof(name), "%s_%s", claim->name, role);
	*instance = tracefs_instance_create(name);
	if (!*instance)
		return setting_failure("an instance", -errno, error);
	if (vec_push(&claim->instances, *instance)) {
		tracefs_instance_free(*instance);
		return error_no_memory(error);
	}
	if (!kb)
		return 0;
	/* Options are copied from the top level. Without this one an overrun leaves no mark. */
	result = setting_write(*instance, "options/overwrite", "1");
	if (!result)
		result = setting_write(*instance, "trace_clock", "mono");
	if (!result)
		result = set_size(*instance, kb);
	return result ? setting_failure("a trace buffer", result, error) : 0;
}
