/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a task's descriptor refers to. Lockdown forbids these reads. */
#pragma once

#include "account/sleep.h"
#include "bpf/kernel/sock.bpf.h"
#include "bpf/kernel/tables.bpf.h"

#define S_IFMT 0170000
#define S_IFIFO 0010000
#define S_IFCHR 0020000
#define S_IFSOCK 0140000
#define PROC_SUPER_MAGIC 0x9fa0
#define TRACEFS_MAGIC 0x74726163
#define FUSE_SUPER_MAGIC 0x65735546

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

static __always_inline u64 sock_of_file(const struct file *file)
{
	const struct socket *socket = BPF_CORE_READ(file, private_data);

	return (u64)BPF_CORE_READ(socket, sk);
}

/*
 * An accepted TCP socket inherits its listener's backlog, and an accepted Unix socket its address.
 * A socket that is not connected receives from anyone. A socket pair, which has no address at
 * either end, is used as a pipe is.
 */
static __always_inline bool sock_takes_input(u64 sk)
{
	if (sock_is_unix(sk))
		return unix_address_of(sk) || !unix_address_of(unix_peer_of(sk));
	return SOCK_COMMON(sk, skc_state) != TCP_ESTABLISHED || SOCK_FIELD(sk, sk_max_ack_backlog);
}

/*
 * Returns the enum descriptor_kind for a descriptor_entry(). If @lookup is not 0, it is for the
 * file or directory that this struct nameidata has reached.
 */
__noinline int descriptor_kind_at(u64 entry, u64 lookup)
{
	const struct file *file = NULL;
	const struct inode *inode;
	u32 type, magic;

	if (config.locked_down)
		return FILE_UNKNOWN;
	if (lookup) {
		inode = BPF_CORE_READ((const struct nameidata *)lookup, path.dentry, d_inode);
	} else {
		file = file_at(entry);
		inode = BPF_CORE_READ(file, f_inode);
	}
	if (!inode)
		return FILE_UNKNOWN;
	type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
	if (type == S_IFSOCK)
		return sock_takes_input(sock_of_file(file)) ? FILE_SOCKET : FILE_CLIENT;
	if (type <= S_IFCHR) /* that, a FIFO, or no type, as an eventfd and its like have */
		return FILE_INPUT;
	magic = BPF_CORE_READ(inode, i_sb, s_magic);
	if (magic == PROC_SUPER_MAGIC || magic == TRACEFS_MAGIC) /* as kmsg and trace_pipe are */
		return FILE_EVENTS;
	return magic == FUSE_SUPER_MAGIC ? FILE_FUSE : FILE_STORAGE;
}
