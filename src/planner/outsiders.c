// SPDX-License-Identifier: MIT
#include "planner/outsiders.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "target/mappings.h"
#include "util/text.h"

struct search {
	const struct target *target;
	struct vec own;	    /* procstat's mappings */
	struct vec wanted;  /* the files to look for */
	struct map members; /* by (PID, 0) */
	struct map *found;
};

static bool is_on_overlay(const struct probed_file *file)
{
	struct statfs system;

	return !fstatfs(file->fd, &system) && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/*
 * Whether @mapping is of @file. On btrfs and overlayfs, /proc can name a file by other numbers than
 * stat() does, so this compares with procstat's own mapping of the file. Two overlays that share a
 * lower file, and so its probes, agree only on its inode number and its name.
 */
static bool maps_file(const struct search *search, const struct mapping *mapping,
		      const struct probed_file *file)
{
	const struct mapping *own;

	vec_for_each(own, &search->own) {
		if (own->start == (uintptr_t)file->mapping)
			return mapping->inode == own->inode &&
			       (mapping->device == own->device ||
				(is_on_overlay(file) &&
				 !strcmp(text_basename(mapping->path), text_basename(own->path))));
	}
	return mapping->inode == file->inode;
}

static int note_outsider(struct search *search, const struct proc_entry *entry,
			 const struct probed_file *file)
{
	struct outsider *outsider =
		map_find_or_add(search->found, file->index, 0, NULL, sizeof(*outsider));

	if (!outsider)
		return -ENOMEM;
	*outsider = (struct outsider){ entry->pid, entry->comm };
	return 0;
}

static int check_process(struct search *search, const struct proc_entry *entry)
{
	int proc = search->target->proc, result = 0;
	struct vec mappings = { 0 };
	const struct mapping *mapping;
	const struct probed_file *file;

	if (entry->in_kernel || entry->pid == getpid() ||
	    entry->pid == search->target->command.pid ||
	    map_get(&search->members, (u64)entry->pid, 0))
		return 0;
	mappings = mappings_unless_locked(
		proc, entry->exiting ? mappings_live_thread(proc, entry->pid) : entry->pid);
	vec_for_each(mapping, &mappings) {
		if (!mapping->executable || !mapping->inode)
			continue;
		vec_for_each(file, &search->wanted) {
			if (!result && maps_file(search, mapping, file))
				result = note_outsider(search, entry, file);
		}
	}
	vec_clear(&mappings, free);
	return result;
}

/* A member that exits during the search is missing from the members, but has no mappings either. */
static int check_processes(struct search *search, struct error *error)
{
	struct vec entries = { 0 }, members = { 0 };
	struct proc_entry *entry;
	/* The members are listed second, so that one that has just been forked is among them. */
	int result = proc_list(search->target->proc, &entries);

	if (result)
		error_set(error, result, "check the limits on memory and open files",
			  "cannot list the processes: %s", strerror(-result));
	else
		result = target_scan(search->target, NULL, &members, error);
	vec_for_each(entry, &members) {
		if (!result && map_put(&search->members, (u64)entry->pid, 0, entry))
			result = error_no_memory(error);
	}
	vec_for_each(entry, &entries) {
		if (!result && search->found->count < search->wanted.count &&
		    check_process(search, entry))
			result = error_no_memory(error);
	}
	vec_clear(&entries, free);
	vec_clear(&members, free);
	return result;
}

int outsiders_find(const struct target *target, const struct probe_plan *plan, bool only_wide,
		   struct map *found, struct error *error)
{
	struct search search = { .target = target, .found = found };
	struct probed_file *file;
	int result = 0;

	vec_for_each(file, &plan->files) {
		if (file->kind != FILE_OWN && (file->may_be_wide || !only_wide) &&
		    vec_push(&search.wanted, file))
			result = error_no_memory(error);
	}
	if (!result && search.wanted.count) {
		mappings_read(target->proc, getpid(), &search.own);
		result = check_processes(&search, error);
	}
	vec_clear(&search.own, free);
	vec_clear(&search.wanted, NULL);
	map_clear(&search.members, NULL);
	return result;
}
