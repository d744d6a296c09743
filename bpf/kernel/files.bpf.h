/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a task's descriptor refers to. Lockdown forbids these reads. */
#pragma once

#include "account/sleep.h"
#include "bpf/kernel/tables.bpf.h"

#define S_IFMT 0170000
#define S_IFIFO 0010000
#define S_IFCHR 0020000
#define S_IFSOCK 0140000
#define AF_UNIX 1
#define TCP_ESTABLISHED 1

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct inode {
	unsigned short i_mode;
	unsigned long i_ino;
};

struct qstr {
	u64 hash_len;
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
};

struct sock_common {
	unsigned short skc_family;
	unsigned char skc_state;
};

struct sock {
	struct sock_common __sk_common;
	u32 sk_max_ack_backlog;
};

struct unix_sock {
	struct unix_address *addr;
};

struct socket {
	struct sock *sk;
};

#pragma clang attribute pop

/* The address of the entry for descriptor @fd in @task's table, or 0. */
static __always_inline u64 descriptor_entry(const struct task_struct *task, u32 fd)
{
	const struct fdtable *table = task->files->fdt;

	return fd < table->max_fds ? address_of(table->fd) + fd * sizeof(void *) : 0;
}

static __always_inline const struct file *file_at(u64 entry)
{
	const struct file *file = NULL;

	bpf_probe_read_kernel(&file, sizeof(void *), (const void *)entry);
	return file;
}

/*
 * An accepted TCP socket inherits its listener's backlog, and an accepted Unix socket its address.
 * A socket that is not connected receives from anyone.
 */
static __always_inline bool socket_serves(const struct socket *socket)
{
	const struct sock *sock = BPF_CORE_READ(socket, sk);
	const struct unix_sock *local = (const struct unix_sock *)sock;

	if (BPF_CORE_READ(sock, __sk_common.skc_family) == AF_UNIX)
		return bpf_core_field_exists(local->addr) && BPF_CORE_READ(local, addr);
	return BPF_CORE_READ(sock, __sk_common.skc_state) != TCP_ESTABLISHED ||
	       BPF_CORE_READ(sock, sk_max_ack_backlog);
}

/* Returns the enum descriptor_kind for a descriptor_entry(). */
__noinline int descriptor_kind_at(u64 entry)
{
	const struct file *file = config.locked_down ? NULL : file_at(entry);
	u32 type;

	if (!file)
		return FILE_UNKNOWN;
	type = BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
	if (type == S_IFSOCK)
		return socket_serves(BPF_CORE_READ(file, private_data)) ? FILE_REQUESTS :
									  FILE_STREAM;
	if (type == S_IFIFO)
		return FILE_STREAM;
	/* An eventfd, a timerfd and their like have no type. */
	return !type || type == S_IFCHR ? FILE_REQUESTS : FILE_STORAGE;
}
