// SPDX-License-Identifier: MIT
#include "tracefs/session.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "target/proc.h"
#include "tracefs/graph.h"
#include "util/file.h"

/* Whether @name is of something that is to be removed. */
static bool is_ownerless(const struct session *session, const char *name, bool mine)
{
	struct proc_entry owner;
	char *end;
	int pid, failure;
	u64 birth;

	if (strncmp(name, SESSION_PREFIX, strlen(SESSION_PREFIX)) != 0)
		return false;
	pid = (int)strtol(name + strlen(SESSION_PREFIX), &end, 10);
	if (pid <= 0 || *end != '_')
		return false;
	birth = strtoull(end + 1, &end, 10);
	if (*end != '_' && *end != '/')
		return false;
	if (mine && !strncmp(name, session->name, (size_t)(end - name)))
		return true;
	failure = proc_read(session->proc, pid, pid, &owner);
	return failure ? failure == -ENOENT || failure == -ESRCH :
			 !owner.alive || owner.birth != birth;
}

/* Removing an instance switches off its events and its tracer. */
static bool sweep_instances(const struct session *session, bool mine)
{
	DIR *instances = dir_open(session->root, "instances");
	const struct dirent *entry;
	bool clean = instances;

	while (instances && (entry = readdir(instances))) {
		if (!is_ownerless(session, entry->d_name, mine))
			continue;
		if (strstr(entry->d_name, "_" TOP_ROLE))
			clean &= graph_restore_top(session, entry->d_name);
		else
			clean &= !unlinkat(dirfd(instances), entry->d_name, AT_REMOVEDIR) ||
				 errno == ENOENT || errno == ENODEV;
	}
	if (instances)
		closedir(instances);
	return clean;
}

/* Each line is "KIND:GROUP/EVENT ...", and an event has one for each of its probes. */
static bool sweep_probes(const struct session *session, bool mine)
{
	char *probes = tracefs_instance_file_read(NULL, "dynamic_events", NULL), *rest;
	const char *removed = "";
	bool clean = true;

	for (char *line = probes ? strtok_r(probes, "\n", &rest) : NULL; line;
	     line = strtok_r(NULL, "\n", &rest)) {
		char *colon = strchr(line, ':');

		line[strcspn(line, " ")] = '\0';
		if (!colon || colon == line || !strcmp(colon, removed) ||
		    !is_ownerless(session, colon + 1, mine))
			continue;
		removed = colon;
		colon[-1] = '-';
		clean &= !dynamic_event_write(colon - 1) || errno == ENOENT;
	}
	free(probes);
	return clean;
}

bool session_sweep(const struct session *session, bool mine)
{
	bool instances = sweep_instances(session, mine);

	return sweep_probes(session, mine) && instances;
}

int session_open(struct session *session, int proc, struct error *error)
{
	struct proc_entry self;
	int result;

	*session = (struct session){ .proc = proc, .top_lock = -1, .lifeline = -1 };
	session->root = trace_mount(error);
	if (session->root < 0)
		return session->root;
	result = proc_read(proc, getpid(), getpid(), &self);
	if (!result) {
		snprintf(session->name, sizeof(session->name), SESSION_PREFIX "%d_%llu", self.pid,
			 self.birth);
		session_sweep(session, false);
		result = watchdog_start(session);
	}
	if (result)
		return error_set(error, result, "check the limits on processes and open files",
				 "cannot start the watchdog for tracefs: %s", strerror(-result));
	return 0;
}

void session_close(struct session *session)
{
	struct tracefs_instance *instance;
	bool clean;

	vec_for_each(instance, &session->instances)
		tracefs_instance_free(instance);
	vec_clear(&session->instances, NULL);
	clean = !session->watchdog || session_sweep(session, true);
	if (session->top_lock >= 0)
		close(session->top_lock);
	if (!watchdog_stop(session, clean))
		notice("could not remove %s from tracefs; close what has it open, and the next run will",
		       session->name);
	if (session->root >= 0)
		close(session->root);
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
	/* Options are copied from the top level. Without this one an overrun leaves no mark. */
	result = setting_write(*instance, "options/overwrite", "1");
	if (!result)
		result = setting_write(*instance, "trace_clock", "mono");
	if (!result)
		result = set_size(*instance, kb);
	return result ? setting_failure("a trace buffer", result, error) : 0;
}
