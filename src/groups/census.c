// SPDX-License-Identifier: MIT
#include "groups/census.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "groups/paths.h"
#include "groups/containers.h"
#include "stats/group_sums.h"
#include "target/target.h"
#include "util/file.h"
#include "util/text.h"

#define PRUNE_GROWTH 4096
#define MOST_ANCESTORS 16
#define LOW_CPU_WEIGHT 10 /* a tenth of the usual */

struct site {
	bool is_named; /* and not only after its id */
	bool low_priority;
	char name[GROUP_NAME_SIZE];
};

/* Takes over @copy, which is NULL if memory ran out. */
static int remember_path(struct census *census, u64 id, char *copy)
{
	free(map_remove(&census->paths_by_id, id, 0));
	if (copy && !map_put(&census->paths_by_id, id, 0, copy))
		return 0;
	free(copy);
	return -ENOMEM;
}

static int remember_listed(void *context, int cgroup, const char *below)
{
	struct census *census = context;

	return remember_path(census, cgroup_id_at(cgroup, ""),
			     text_new("%s%s", census->unified.root, below));
}

/* This also forgets the cgroups that are gone. */
static int list_cgroups(struct census *census)
{
	map_clear(&census->paths_by_id, free);
	map_clear(&census->sites, free);
	if (cgroup_walk(AT_FDCWD, census->unified.mount, remember_listed, census))
		return -ENOMEM;
	census->prune_at = 3 * census->paths_by_id.count + PRUNE_GROWTH;
	return 0;
}

int census_open(struct census *census, const struct config *config, struct ledger *ledger)
{
	struct utsname system;

	if (!(config->needs & NEEDS_GROUPS))
		return 0;
	*census = (struct census){ config, ledger };
	uname(&system);
	snprintf(census->hostname, sizeof(census->hostname), "%s", system.nodename);
	ledger->has_groups = true;
	ledger->omits_idle = config->target->rule.kind == TARGET_ALL;
	return hierarchy_find(&census->unified, NULL, config->target->proc) ? -ENOMEM :
									      list_cgroups(census);
}

/* Only a unit's weight says this. Kubernetes gives small pods low weights as a matter of course. */
static bool has_low_weight(const struct census *census, enum group_kind kind, const char *cgroup)
{
	const char *below = cgroup + min_u64(strlen(census->unified.root), strlen(cgroup));
	char weight[16];

	return kind == GROUP_UNIT &&
	       file_read(AT_FDCWD, weight, sizeof(weight), "%s%s/cpu.weight", census->unified.mount,
			 below) > 0 &&
	       strtoul(weight, NULL, 10) <= LOW_CPU_WEIGHT;
}

static struct site *site_at(struct census *census, const char *cgroup,
			    const struct path_meaning *meaning)
{
	struct site *site =
		map_find_or_add(&census->sites, map_key_of(0, cgroup), 0, NULL, sizeof(*site));

	if (!site || *site->name)
		return site;
	stpcpy(site->name, meaning->name);
	site->is_named =
		!*meaning->id || container_name("", meaning->kind, meaning->id, site->name);
	site->low_priority = has_low_weight(census, meaning->kind, cgroup);
	return site;
}

/* Docker's own choice of a host name is the start of the container's id. */
static struct group *group_at(struct census *census, const struct process *process,
			      const char *path, const struct path_meaning *meaning,
			      const char *hostname)
{
	char *cgroup = strndup(path, meaning->length);
	struct site *site = cgroup ? site_at(census, cgroup, meaning) : NULL;
	struct group *group;

	if (site && !site->is_named && hostname && !text_starts(meaning->id, hostname))
		site->is_named = text_format(site->name, sizeof(site->name), "%s", hostname);
	group = site ? group_named(&census->ledger->groups, meaning->kind, site->name) : NULL;
	/* A process that only held a CPU may be in a cgroup of the same name outside the target. */
	if (!group || group->kind == GROUP_REST ||
	    (group->cgroup && process->life == LIFE_NON_MEMBER)) {
		free(cgroup);
		return group;
	}
	group->limits_watched &= text_same(group->cgroup, cgroup);
	free(group->cgroup);
	group->cgroup = cgroup;
	group->low_priority = site->low_priority;
	return group;
}

/* @path is that of the process's cgroup. Returns NULL if memory ran out. */
static struct group *choose_group(struct census *census, const struct process *process,
				  const struct placement *placement, const char *path)
{
	const char *hostname = placement->hostname;
	struct group_table *groups = &census->ledger->groups;
	struct path_meaning meaning = path_meaning(path);

	if (placement->in_kernel)
		return group_named(groups, GROUP_KERNEL, KERNEL_NAME);
	if (hostname && (!*hostname || !strcmp(hostname, census->hostname)))
		hostname = NULL;
	if (meaning.kind == GROUP_CONTAINER || meaning.kind == GROUP_POD ||
	    (meaning.kind == GROUP_UNIT && !hostname))
		return group_at(census, process, path, &meaning, hostname);
	/* Such a container was started by hand, or by a runtime whose paths are not known. */
	if (hostname)
		return group_named(groups, GROUP_CONTAINER, hostname);
	return group_named(groups, GROUP_COMMAND, *process->comm.text ? process->comm.text : "-");
}

/* Writes the cgroup v2 path of a live process. Returns false if it has gone. */
static bool read_path(const struct census *census, int pid, char path[PATH_MAX])
{
	char memberships[MEMBERSHIPS_SIZE];
	const char *found;

	if (!pid || file_read(census->config->target->proc, memberships, sizeof(memberships),
			      "%d/cgroup", pid) <= 0)
		return false;
	found = hierarchy_path(&census->unified, memberships);
	found = found ? found : "";
	snprintf(path, PATH_MAX, "%.*s", (int)strcspn(found, "\n"), found);
	return true;
}

/* A process that has ended unseen is taken to have been where its nearest known ancestor is. */
static int place_by_ancestry(struct census *census, struct process *process)
{
	const struct process *ancestor = process->parent;
	char path[PATH_MAX] = "";

	for (int i = 0; ancestor && i < MOST_ANCESTORS; i++, ancestor = ancestor->parent) {
		if (ancestor->group && ancestor->group->kind != GROUP_COMMAND) {
			process->group = ancestor->group;
			process->low_priority = ancestor->low_priority;
			return 0;
		}
		if (ancestor->group || read_path(census, (int)ancestor->who.pid, path))
			break;
	}
	process->group = choose_group(census, process, &(struct placement){ 0 }, path);
	return process->group ? 0 : -ENOMEM;
}

static u64 read_rss(const struct census *census, const struct process *process)
{
	struct proc_entry entry;

	return proc_read(census->config->target->proc, (int)process->who.pid, WHOLE_PROCESS,
			 &entry) ?
		       0 :
		       entry.rss_bytes;
}

/* Choosing is slow beside the rest of what a sleeping process costs, so a digest saves it. */
static int place(struct census *census, struct process *process, const struct placement *placement)
{
	u64 digest = map_key_of(map_key_of(placement->cgroup_id, process->comm.text),
				placement->hostname ? placement->hostname : "");
	const char *path = map_get(&census->paths_by_id, placement->cgroup_id, 0);
	char found[PATH_MAX];

	process->rss_bytes = placement->rss_bytes == RSS_UNKNOWN ? read_rss(census, process) :
								   placement->rss_bytes;
	process->low_priority = placement->low_priority;
	if (process->group && placement->cgroup_id && digest == process->placed_as)
		return 0;
	process->placed_as = digest;
	if (!path && !read_path(census, (int)process->who.pid, found))
		return process->group ? 0 : place_by_ancestry(census, process);
	process->group = choose_group(census, process, placement, path ? path : found);
	return process->group ? 0 : -ENOMEM;
}

static int place_from_proc(struct census *census, struct process *process)
{
	int pid = (int)process->who.pid;
	struct proc_entry entry;

	if (!pid || proc_read(census->config->target->proc, pid, WHOLE_PROCESS, &entry))
		return process->group ? 0 : place_by_ancestry(census, process);
	return place(census, process,
		     &(struct placement){
			     .rss_bytes = entry.rss_bytes,
			     .in_kernel = entry.in_kernel,
			     .low_priority = priority_is_low(entry.policy, entry.nice),
		     });
}

static int place_if_new(struct census *census, struct process *process)
{
	bool is_real = process && process->who.tgid && process->who.tgid < THROTTLED_TGID;

	return is_real && !process->group ? place_from_proc(census, process) : 0;
}

int census_event(struct census *census, const struct event *event)
{
	if (!census->ledger)
		return 0;
	switch (event->kind) {
	case EVENT_PLACED:
		return place(census, event->process, event->placement);
	case EVENT_CGROUP:
		return remember_path(census, event->placement->cgroup_id, strdup(event->path));
	case EVENT_STALL:
	case EVENT_ENDED:
		return place_if_new(census, event->process);
	default:
		return 0;
	}
}

/* With socket activation the listener is init, and the endpoint has the name of who accepts. */
static void place_endpoint(const struct ledger *ledger, struct endpoint *endpoint)
{
	const struct process *process;

	vec_for_each(process, &ledger->processes.members) {
		bool listens = process->who.pid == endpoint->listener.pid;

		if (!process_is_current(process) ||
		    strcmp(process->comm.text, endpoint->comm.text) != 0)
			continue;
		if (listens || !endpoint->group)
			endpoint->group = process->group;
		if (listens)
			break;
	}
}

int census_settle(struct census *census)
{
	struct ledger *ledger = census->ledger;
	const struct aggregate_entry *entry;
	struct aggregate *blame;
	struct process *process;

	if (!ledger)
		return 0;
	blame = &ledger->aggregates[VIEW_BLAME];
	vec_for_each(process, &ledger->processes.members) {
		bool asks = !ledger->has_placements && process_is_current(process);

		if (asks ? place_from_proc(census, process) : place_if_new(census, process))
			return -ENOMEM;
	}
	vec_for_each(entry, &blame->changed)
		if (place_if_new(census, entry->key.process) ||
		    place_if_new(census, entry->key.peer))
			return -ENOMEM;
	return census->config->blames_groups ? groups_replace_processes(blame) : 0;
}

int census_start(struct census *census)
{
	if (census->ledger)
		resources_read(&census->resources, census->config->target->proc,
			       &census->ledger->resources);
	return census_settle(census);
}

int census_end_interval(struct census *census)
{
	struct ledger *ledger = census->ledger;
	struct endpoint *endpoint;

	if (!ledger)
		return 0;
	resources_read(&census->resources, census->config->target->proc, &ledger->resources);
	vec_for_each(endpoint, &ledger->endpoints) {
		u64 subject = endpoint_subject(SIDE_SERVER, endpoint->slot, ENDPOINT_LENGTHS);
		u64 digest = map_key_of(endpoint->listener.pid, endpoint->comm.text);

		if (endpoint->side != SIDE_SERVER ||
		    (digest == endpoint->placed_as &&
		     (endpoint->group || !ledger_calls(ledger, subject, false))))
			continue;
		endpoint->placed_as = digest;
		place_endpoint(ledger, endpoint);
	}
	if (census->paths_by_id.count + census->sites.count > census->prune_at &&
	    list_cgroups(census))
		return -ENOMEM;
	return groups_take_interval(ledger);
}

void census_close(struct census *census)
{
	hierarchy_clear(&census->unified);
	map_clear(&census->paths_by_id, free);
	map_clear(&census->sites, free);
}
