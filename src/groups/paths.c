// SPDX-License-Identifier: MIT
#include "groups/paths.h"

#include <fnmatch.h>
#include <limits.h>
#include <unistd.h>

#include "target/cgroup.h"
#include "util/text.h"

#define HEX "0123456789abcdef"
#define CONTAINER_ID_LENGTH 64
#define SHORT_ID_LENGTH 12 /* as docker ps shows it */
#define LEAST_UID_LENGTH 32
#define SHORT_UID_LENGTH 8

/* Containers that have their name in their cgroup's, between these two. */
static const char *const named_containers[][2] = {
	{ "systemd-nspawn@", ".service" },
	{ "machine-", ".scope" },
	{ "lxc.payload.", "" },
};

static bool matches(const char *pattern, const char *name)
{
	return !fnmatch(pattern, name, FNM_EXTMATCH);
}

/* systemd writes a dash as \x2d in the part of a unit's name that is a name of its own. */
static void unescape(char *name)
{
	for (const char *at = name; (*name = *at); name++, at++) {
		unsigned char byte = text_escaped_byte(at);

		if (!byte)
			continue;
		*name = (char)byte;
		at += strlen("\\xNN") - 1;
	}
}

static bool is_named_container(struct path_meaning *meaning, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(named_containers); i++) {
		const char *start = named_containers[i][0], *end = named_containers[i][1];
		int length = (int)strlen(name) - (int)(strlen(start) + strlen(end));

		if (length <= 0 || !text_starts(name, start) || !text_ends(name, end))
			continue;
		text_format(meaning->name, sizeof(meaning->name), "%.*s", length,
			    name + strlen(start));
		unescape(meaning->name);
		return true;
	}
	return false;
}

/* Docker, Podman, containerd and CRI-O all put an id of 64 digits in the name. */
static bool is_container(struct path_meaning *meaning, const char *name)
{
	const char *at = name;

	while (*at && strspn(at, HEX) != CONTAINER_ID_LENGTH)
		at += max_u64(strspn(at, HEX), 1);
	if (!*at)
		return is_named_container(meaning, name);
	snprintf(meaning->id, sizeof(meaning->id), "%.*s", CONTAINER_ID_LENGTH, at);
	snprintf(meaning->name, sizeof(meaning->name), "%.*s", SHORT_ID_LENGTH, at);
	return true;
}

/* The kubelet makes "podUID", or under systemd "kubepods-QOS-podUID.slice" with _ for each dash. */
static bool is_pod(struct path_meaning *meaning, const char *name)
{
	const char *dashed = strstr(name, "-pod");
	const char *uid = text_starts(name, "pod") ? name + strlen("pod") :
			  dashed		   ? dashed + strlen("-pod") :
						     "";
	int length = (int)strspn(uid, HEX "-_");

	if (length < LEAST_UID_LENGTH)
		return false;
	snprintf(meaning->id, sizeof(meaning->id), "%.*s", length, uid);
	for (char *at = meaning->id; (at = strchr(at, '_'));)
		*at = '-';
	snprintf(meaning->name, sizeof(meaning->name), "pod-%.*s", SHORT_UID_LENGTH, uid);
	return true;
}

struct path_meaning path_meaning(const char *path)
{
	struct path_meaning meaning = { GROUP_COMMAND };
	char name[NAME_MAX + 1], user[32] = "";

	for (struct word word = { path }; text_next_word(&word, "/");) {
		size_t length = (size_t)(word.start + word.length - path);
		bool is_a_pod;

		snprintf(name, sizeof(name), "%.*s", word.length, word.start);
		is_a_pod = is_pod(&meaning, name);
		if (is_a_pod || is_container(&meaning, name)) {
			meaning.kind = is_a_pod ? GROUP_POD : GROUP_CONTAINER;
			meaning.length = length;
			break;
		}
		/* The init.scope of a user's manager is that manager. */
		if (!matches("?*.@(service|scope|socket|mount|swap)", name) ||
		    (*user && !strcmp(name, "init.scope")))
			continue;
		meaning.kind = GROUP_UNIT;
		meaning.length = length;
		text_format(meaning.name, sizeof(meaning.name), "%s%s", user, name);
		if (matches("user@+([0-9]).service", name))
			snprintf(user, sizeof(user), "%.*s/", (int)strcspn(name, "."), name);
	}
	return meaning;
}

struct group_search {
	const char *target; /* the path of the cgroup that is searched */
	u64 first;	    /* a hash of the path of the first group in it, or 0 */
};

/* Returns 1 at the second group, which ends the walk. */
static int note_group(void *context, int cgroup, const char *below)
{
	struct group_search *search = context;
	struct path_meaning meaning;
	char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", search->target, below);
	meaning = path_meaning(path);
	if (meaning.length <= strlen(search->target))
		return 0;
	path[meaning.length] = '\0';
	if (!search->first)
		search->first = map_key_of(0, path);
	return search->first != map_key_of(0, path);
}

bool cgroup_holds_groups(const char *typed)
{
	struct cgroup_path path;
	int top = cgroup_open(typed, &path, NULL), found;

	if (top < 0)
		return false;
	found = cgroup_walk(top, *path.text ? path.text + 1 : ".", note_group,
			    &(struct group_search){ path.text });
	close(top);
	return found;
}
