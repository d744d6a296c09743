/* SPDX-License-Identifier: MIT */
/*
 * Finding a cgroup and the processes below it. systemd removes a unit's cgroup when the unit stops,
 * and makes one with a new id when it starts. So a target is a path, and not a directory or an id.
 */
#pragma once

#include <limits.h>

#include "account/member.h"
#include "util/error.h"
#include "util/map.h"

/* A cgroup's path from "the top", which is its highest ancestor that the mount shows. */
struct cgroup_path {
	u64 top_id;
	bool top_is_root;    /* false in a cgroup namespace or a bind mount of a subtree */
	u32 depth;	     /* the number of names in the text */
	char text[PATH_MAX]; /* such as "/system.slice/nginx.service", or "" for the top itself */
};

/*
 * Finds a cgroup v2 directory, given by its path or as /proc/PID/cgroup shows it, and fills @path.
 * Returns a descriptor of the top, for the caller to close, or a negative errno.
 */
int cgroup_open(const char *typed, struct cgroup_path *path, struct error *error);

/* The id of the cgroup that is now at @path below @top, or 0. @path is "" or starts with '/'. */
u64 cgroup_id_at(int top, const char *path);

/*
 * Adds a key (PID, 0) to @pids for each process in the subtree at @path, and (id, 0) to @ids for
 * each cgroup. Either may be NULL. A cgroup that is not there has none. Returns 0 or -ENOMEM.
 */
int cgroup_list(int top, const char *path, struct map *pids, struct map *ids);

/* @cgroup is a descriptor, and @below its path from where the walk began: "" or starts with '/'. */
typedef int cgroup_visitor(void *context, int cgroup, const char *below);

/* Visits the directory @name in @parent and those below it, until a visit returns other than 0. */
int cgroup_walk(int parent, const char *name, cgroup_visitor *visit, void *context);

/* Whether a cgroup is in the target's subtree. */
enum cgroup_side {
	CGROUP_OUTSIDE,
	CGROUP_INSIDE,
	CGROUP_UNKNOWN,
};

/*
 * Whether the cgroup that a tracepoint calls @traced is in the subtree at @path below the top.
 * @traced is a path from the hierarchy's root, which the kernel may have truncated. @top is the
 * top's path from that root ("" for the root itself), or NULL if that is not known.
 */
enum cgroup_side cgroup_side_of(const char *traced, const char *top, const char *path);
