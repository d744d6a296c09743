// SPDX-License-Identifier: MIT
#include "groups/containers.h"

#include <fcntl.h>
#include <jansson.h>

#include "util/file.h"
#include "util/text.h"

/* Closes @file, which may be NULL. */
static json_t *read_json(FILE *file)
{
	json_t *json = file ? json_loadf(file, JSON_ALLOW_NUL, NULL) : NULL;

	if (file)
		fclose(file);
	return json;
}

static bool take_name(char name[GROUP_NAME_SIZE], const json_t *json)
{
	const char *text = json_string_value(json);

	if (!text || !text[*text == '/'])
		return false;
	return text_format(name, GROUP_NAME_SIZE, "%s", text + (*text == '/'));
}

static bool docker_name(const char *root, const char *id, char name[GROUP_NAME_SIZE])
{
	json_t *config = read_json(
		file_open(AT_FDCWD, "%s/var/lib/docker/containers/%s/config.v2.json", root, id));
	bool found = take_name(name, json_object_get(config, "Name"));

	json_decref(config);
	return found;
}

static bool podman_name(const char *root, const char *id, char name[GROUP_NAME_SIZE])
{
	json_t *all = read_json(file_open(
		AT_FDCWD, "%s/var/lib/containers/storage/overlay-containers/containers.json",
		root));
	bool found = false;

	for (size_t i = 0; !found && i < json_array_size(all); i++) {
		const json_t *one = json_array_get(all, i);

		found = text_same(json_string_value(json_object_get(one, "id")), id) &&
			take_name(name, json_array_get(json_object_get(one, "names"), 0));
	}
	json_decref(all);
	return found;
}

/* The kubelet keeps a pod's logs in the directory NAMESPACE_NAME_UID. */
static bool pod_name(const char *root, const char *uid, char name[GROUP_NAME_SIZE])
{
	DIR *logs = dir_open(AT_FDCWD, "%s/var/log/pods", root);
	const struct dirent *entry;
	bool found = false;

	while (!found && logs && (entry = readdir(logs))) {
		const char *first = strchr(entry->d_name, '_'), *last = strrchr(entry->d_name, '_');

		found = first != last && !strcmp(last + 1, uid);
		if (found)
			text_format(name, GROUP_NAME_SIZE, "%.*s/%.*s",
				    (int)(first - entry->d_name), entry->d_name,
				    (int)(last - first - 1), first + 1);
	}
	if (logs)
		closedir(logs);
	return found;
}

bool container_name(const char *root, enum group_kind kind, const char *id,
		    char name[GROUP_NAME_SIZE])
{
	return kind == GROUP_POD ? pod_name(root, id, name) :
				   docker_name(root, id, name) || podman_name(root, id, name);
}
