// SPDX-License-Identifier: MIT
#include "stats/call_tree.h"

#include <fnmatch.h>

/* Finds or adds the node for a call that is kept. Past the limits, counts a loss instead. */
static int place(struct call_tree *tree, struct call_node *parent, const struct callee *callee,
		 u32 depth, struct open_call *call)
{
	call->node = map_get(&tree->by_place, (uintptr_t)parent, (uintptr_t)callee);
	if (call->node)
		return 0;
	if (tree->by_place.count >= MAX_CALL_NODES || depth >= MAX_CALL_DEPTH) {
		++*tree->lost;
		call->hides = true;
		return 0;
	}
	call->node = map_find_or_add(&tree->by_place, (uintptr_t)parent, (uintptr_t)callee,
				     &parent->children, sizeof(*call->node));
	if (!call->node)
		return -ENOMEM;
	call->node->callee = callee;
	call->node->depth = parent->depth + 1;
	return 0;
}

int path_enter(struct call_tree *tree, struct call_path *path, const struct callee *callee,
	       u64 time)
{
	struct open_call outer = path->depth ? path->calls[path->depth - 1] :
					       (struct open_call){ 0 },
			 *call;

	if (path->depth == path->room) {
		struct open_call *calls =
			reallocarray(path->calls, 2 * path->room + 8, sizeof(*calls));

		if (!calls)
			return -ENOMEM;
		path->calls = calls;
		path->room = 2 * path->room + 8;
	}
	path->last = max_u64(path->last, time);
	path->in_kernel += callee->in_kernel;
	call = &path->calls[path->depth++];
	*call = (struct open_call){ NULL, path->last, outer.hides || callee->hidden, path->traps };
	/* What the kernel does outside every user function is only kept if it is asked for. */
	if (call->hides ||
	    !(outer.node || callee->root || (!tree->filter->rooted && !callee->in_kernel)))
		return 0;
	return place(tree, outer.node ? outer.node : &tree->top, callee, path->depth - 1, call);
}

void path_leave(const struct call_tree *tree, struct call_path *path, u64 time)
{
	const struct open_call *call;

	if (!path->depth)
		return;
	call = &path->calls[--path->depth];
	path->in_kernel -= path->in_kernel != 0;
	path->last = max_u64(path->last, time);
	if (!call->node || path->last - call->entered < tree->filter->min_ns)
		return;
	call->node->calls++;
	call->node->total_ns += path->last - call->entered;
	for (u32 kind = 0; kind < TRAP_NONE; kind++)
		call->node->traps.counts[kind] +=
			path->traps.counts[kind] - call->traps.counts[kind];
}

void path_leave_kernel(const struct call_tree *tree, struct call_path *path, u32 depth, u64 time)
{
	while (path->in_kernel > depth)
		path_leave(tree, path, time);
}

void path_close(const struct call_tree *tree, struct call_path *path, u64 time)
{
	while (path->depth)
		path_leave(tree, path, time);
	free(path->calls);
	*path = (struct call_path){ 0 };
}

static bool fits_any(const struct vec *globs, const char *name)
{
	const char *glob;

	vec_for_each(glob, globs) {
		if (!fnmatch(glob, name, 0))
			return true;
	}
	return false;
}

struct callee call_tree_kernel_callee(const struct call_tree *tree, const char *name)
{
	return (struct callee){ name, true, fits_any(&tree->filter->kernel_roots, name),
				fits_any(&tree->filter->kernel_hides, name) };
}

static void node_free(void *item)
{
	vec_clear(&((struct call_node *)item)->children, NULL);
	free(item);
}

void call_tree_clear(struct call_tree *tree)
{

	vec_clear(&tree->top.children, NULL);
	map_clear(&tree->by_place, node_free);
}
