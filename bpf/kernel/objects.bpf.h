/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Identifies the file that a descriptor refers to. A path is read here, once for each file,
 * because the descriptor may be closed before the loader could look it up in /proc.
 */
#pragma once

#include "bpf/kernel/files.bpf.h"

#define MAX_PATH_LEVELS 48

MAPPED_ARRAY(paths, struct core_path) /* by slot in TABLE_PATHS */

struct path_walk {
	const struct dentry *dentry;
	const struct mount *mount;
	u32 slot;
};

/* Goes up by one directory or mount. Returns 1 at the root, or when there is no more room. */
__noinline int path_ascend(struct path_walk *walk)
{
	struct core_path *path = walk ? paths_at(walk->slot) : NULL;
	const struct dentry *dentry, *parent;
	const struct mount *mount;
	long size;

	if (!path || path->size >= PATH_ROOM)
		return 1;
	dentry = walk->dentry;
	mount = walk->mount;
	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = BPF_CORE_READ(mount, mnt_parent);
		path->whole = walk->mount == mount;
		return walk->mount == mount;
	}
	size = bpf_probe_read_kernel_str(path->names + masked_index(path->size, PATH_ROOM),
					 PATH_NAME_SIZE, BPF_CORE_READ(dentry, d_name.name));
	if (size < 0)
		return 1;
	path->size += size;
	walk->dentry = parent = BPF_CORE_READ(dentry, d_parent);
	/* A file that is in no directory, such as a memfd, is its own parent. */
	path->whole = parent == dentry;
	return parent == dentry;
}

static long walk_path(u32 unused, struct path_walk *walk)
{
	return stop_if(path_ascend(walk));
}

/* Returns the slot that has @file's path, or a negative number. */
static __always_inline int path_slot(const struct file *file, u64 inode_number)
{
	const struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
	/* A name's hash depends on its directory, so a file that is renamed gets a new slot. */
	u64 key = (BPF_CORE_READ(dentry, d_name.hash_len) ^ inode_number << 24) | 1;
	int slot = slot_find_or_add(TABLE_PATHS, key);
	struct path_walk walk = { .dentry = dentry };

	if (slot < SLOT_ADDED)
		return slot;
	walk.slot = slot -= SLOT_ADDED;
	walk.mount = (const struct mount *)((u64)BPF_CORE_READ(file, f_path.mnt) -
					    bpf_core_field_offset(struct mount, mnt));
	bpf_loop(MAX_PATH_LEVELS, walk_path, &walk, 0);
	return slot;
}

/* Fills @object for a descriptor_entry(). */
__noinline int identify_file(u64 entry, struct core_object *object)
{
	const struct file *file = file_at(entry);
	const struct inode *inode = BPF_CORE_READ(file, f_inode);
	u32 type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
	u64 number = BPF_CORE_READ(inode, i_ino);
	int slot;

	if (!object || !inode)
		return 0;
	if (type == S_IFSOCK || type == S_IFIFO) {
		object->kind = type == S_IFSOCK ? OBJECT_SOCKET : OBJECT_PIPE;
		object->id = number;
		return 0;
	}
	slot = path_slot(file, number);
	object->kind = slot < 0 ? OBJECT_UNNAMED : OBJECT_PATH;
	object->id = slot < 0 ? 0 : slot;
	return 0;
}
