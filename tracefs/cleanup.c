// SPDX-License-Identifier: MIT
#include "tracefs/cleanup.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "target/proc.h"
#include "tracefs/graph.h"
#include "util/file.h"

/* Whether @name belongs to a session whose process has gone or, with @mine, to this session. */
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
static bool remove_instances(const struct session *session, bool mine)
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
static bool remove_probes(const struct session *session, bool mine)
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

bool session_clean_up(const struct session *session, bool mine)
{
	bool instances = remove_instances(session, mine);

	return remove_probes(session, mine) && instances;
}
