/* SPDX-License-Identifier: MIT */
/*
 * The call tree: calls merged by their path. A call is added when it ends. No call ends before the
 * calls within it, and none is left out if a call within it was added. So the children never add up
 * to more than their parent.
 */
#pragma once

#include "account/probe.h"
#include "util/map.h"

#define MAX_CALL_NODES 200000
#define MAX_CALL_DEPTH 1024

/* A function. The struct's address identifies it, so it must last as long as the tree is used. */
struct callee {
	const char *name;
	bool in_kernel;
	bool root;
	bool hidden;
};

struct call_node {
	const struct callee *callee;
	u32 depth; /* 1 for a root */
	struct vec children;
	u64 calls;
	u64 total_ns;
	struct traps traps; /* within those calls */
};

/* Which calls the tree keeps. */
struct call_filter {
	u64 min_ns;
	u32 kernel_depth;
	struct vec kernel_roots; /* globs */
	struct vec kernel_hides;
	bool rooted; /* only what lies under a root is kept */
};

/* Set the first two fields before adding a call, and zero the rest. */
struct call_tree {
	const struct call_filter *filter;
	u64 *lost; /* counts the calls past the limits */
	struct call_node top;
	struct map by_place;
};

struct open_call {
	struct call_node *node; /* NULL if it is not kept */
	u64 entered;
	bool hides;	    /* the calls within it are not kept either */
	struct traps traps; /* the path's, when it was entered */
};

/* The calls that are open on one stack. All zeros is an empty path. */
struct call_path {
	struct open_call *calls;
	u32 depth;
	u32 room;
	u32 in_kernel;	    /* how many of the topmost calls are the kernel's */
	u64 last;	    /* the time of its latest event */
	struct traps traps; /* all the traps on this stack, which the source counts */
};

/* Returns 0 or -ENOMEM. */
int path_enter(struct call_tree *tree, struct call_path *path, const struct callee *callee,
	       u64 time);

/* Ends the top call. With @time as 0 its end was not seen, and it lasted until the latest event. */
void path_leave(const struct call_tree *tree, struct call_path *path, u64 time);

/* Ends kernel calls, as for path_leave(), until @depth of them are left. */
void path_leave_kernel(const struct call_tree *tree, struct call_path *path, u32 depth, u64 time);

/* Ends every call as path_leave() does, and leaves @path empty. */
void path_close(const struct call_tree *tree, struct call_path *path, u64 time);

struct callee call_tree_kernel_callee(const struct call_tree *tree, const char *name);

void call_tree_clear(struct call_tree *tree);
