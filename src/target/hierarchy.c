// SPDX-License-Identifier: MIT
#include "target/hierarchy.h"

#include <errno.h>
#include <stdlib.h>

#include "util/file.h"
#include "util/text.h"

/* Whether the comma-separated @list, which ends at any of @ends, has the controller. */
static bool lists_controller(const struct hierarchy *hierarchy, const char *list, const char *ends)
{
	const char *end = list + strcspn(list, ends);
	size_t length = strlen(hierarchy->controller);

	for (const char *at = list; at < end; at = strchrnul(at, ',') + 1)
		if (text_starts(at, hierarchy->controller) &&
		    (at + length == end || at[length] == ','))
			return true;
	return false;
}

/* A controller is in the v2 hierarchy only if no v1 hierarchy has it. */
int hierarchy_find(struct hierarchy *hierarchy, const char *controller, int proc)
{
	char line[3 * PATH_MAX], root[PATH_MAX] = "", mount[PATH_MAX] = "";
	FILE *mounts = file_open(proc, "self/mountinfo");

	*hierarchy = (struct hierarchy){ controller };
	while (mounts && !hierarchy->on_v1 && fgets(line, sizeof(line), mounts)) {
		hierarchy->on_v1 = controller && strstr(line, " - cgroup ") &&
				   lists_controller(hierarchy, strrchr(line, ' ') + 1, "\n");
		if (hierarchy->on_v1 || (!*mount && strstr(line, " - cgroup2 ")))
			sscanf(line, "%*s %*s %*s %4095s %4095s", root, mount);
	}
	if (mounts)
		fclose(mounts);
	hierarchy->root = strdup(strcmp(root, "/") ? root : "");
	hierarchy->mount = strdup(mount);
	return hierarchy->root && hierarchy->mount ? 0 : -ENOMEM;
}

/* Each line is ID:CONTROLLERS:PATH. */
const char *hierarchy_path(const struct hierarchy *hierarchy, const char *memberships)
{
	for (struct word line = { memberships }; text_next_word(&line, "\n");) {
		const char *controllers = strchr(line.start, ':');
		const char *path = controllers ? strchr(controllers + 1, ':') : NULL;

		if (path && line.start[line.length] &&
		    (hierarchy->on_v1 ? lists_controller(hierarchy, controllers + 1, ":") :
					text_starts(line.start, "0::")))
			return path + 1;
	}
	return NULL;
}

bool hierarchy_directory(const struct hierarchy *hierarchy, const char *memberships,
			 char out[PATH_MAX])
{
	const char *path = *hierarchy->mount ? hierarchy_path(hierarchy, memberships) : NULL;

	if (!path || !text_starts(path, hierarchy->root) || text_starts(path, "/.."))
		return false;
	path += strlen(hierarchy->root);
	return strchr("/\n", *path) &&
	       snprintf(out, PATH_MAX, "%s%.*s", hierarchy->mount,
			text_starts(path, "/\n") ? 0 : (int)strcspn(path, "\n"), path) < PATH_MAX;
}

bool hierarchy_ascend(const struct hierarchy *hierarchy, char *directory)
{
	char *slash = strrchr(directory + strlen(hierarchy->mount), '/');

	if (slash)
		*slash = '\0';
	return slash;
}

char *hierarchy_name(const struct hierarchy *hierarchy, const char *directory)
{
	const char *below = directory + strlen(hierarchy->mount);

	return text_new("%s%s", hierarchy->root, *below || *hierarchy->root ? below : "/");
}

void hierarchy_clear(struct hierarchy *hierarchy)
{
	free(hierarchy->mount);
	free(hierarchy->root);
}
