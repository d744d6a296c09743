// SPDX-License-Identifier: MIT
#include "bpf/host/features.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "util/machine.h"

static int load_nothing(enum bpf_prog_type type, int attach_type, int function)
{
	const struct bpf_insn nothing[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type,
		    .attach_btf_id = (u32)function);

	return bpf_prog_load(type, NULL, "GPL", nothing, ARRAY_SIZE(nothing), &options);
}

/*
 * Detaching fentry waits for every task that is exiting, and a PID namespace's init that exits
 * waits for procstat. Until commit 1612160b9127 the two then hang for ever, with ftrace's lock
 * held. Only the release tells: stable kernels have that series' new fields without its fix.
 */
static bool fentry_is_safe_when_nested(void)
{
	struct utsname system;

	uname(&system);
	return strverscmp(system.release, "6.9") >= 0;
}

int feature_fentry(const struct btf *kernel, const char *function, bool nested, const char *remedy,
		   struct error *error)
{
	int id = btf__find_by_name_kind(kernel, function, BTF_KIND_FUNC), fd;

	if (id < 0)
		return error_set(error, -ENOENT, remedy, "the kernel's BTF has no %s", function);
	if (nested && !fentry_is_safe_when_nested())
		return error_set(
			error, -EDEADLK, remedy,
			"before Linux 6.9, fentry inside a PID namespace can hang the kernel");
	fd = load_nothing(BPF_PROG_TYPE_TRACING, BPF_TRACE_FEXIT, id);
	if (fd < 0)
		return error_set(error, fd, remedy, "the kernel refuses fentry programs (%s)",
				 strerror(-fd));
	close(fd);
	return machine_function_hooks(error);
}

int uprobe_multi_attach(int program, const struct uprobe_batch *batch)
{
	/* The link_create part of union bpf_attr, as of Linux 6.6. */
	struct {
		u32 program, target, attach_type, link_flags;
		u64 path, offsets, semaphores, cookies;
		u32 count, flags, pid, unused;
	} request = {
		.program = (u32)program,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)batch->path,
		.offsets = (uintptr_t)batch->offsets,
		.semaphores = (uintptr_t)batch->semaphores,
		.cookies = (uintptr_t)batch->cookies,
		.count = batch->count,
		.flags = batch->on_return,
		.pid = batch->pid,
	};
	int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));

	return link < 0 ? -errno : link;
}

bool feature_uprobe_multi(bool by_pid)
{
	struct uprobe_batch directory = { "/", &(u64){ 0 }, .count = 1 };
	int program = load_nothing(BPF_PROG_TYPE_KPROBE, ATTACH_UPROBE_MULTI, 0);
	bool works;

	if (program < 0)
		return false;
	/* Only a kernel that has uprobe_multi gets as far as refusing a directory as the path. */
	works = uprobe_multi_attach(program, &directory) == -EBADF;
	/*
	 * In early kernels a PID matched one thread and not its process. The fix, kernel commit
	 * 46ba0e49b642, also refuses a negative PID before it looks at the path.
	 */
	directory.pid = (u32)-1;
	if (works && by_pid)
		works = uprobe_multi_attach(program, &directory) == -EINVAL;
	close(program);
	return works;
}

bool feature_field(const struct btf *kernel, const char *type, const char *field)
{
	int id = btf__find_by_name_kind(kernel, type, BTF_KIND_STRUCT);
	const struct btf_type *found = id < 0 ? NULL : btf__type_by_id(kernel, (u32)id);

	for (int i = 0; found && i < btf_vlen(found); i++)
		if (!strcmp(btf__name_by_offset(kernel, btf_members(found)[i].name_off), field))
			return true;
	return false;
}

long feature_per_cpu_offset(const struct btf *kernel, const char *variable)
{
	int id = btf__find_by_name_kind(kernel, ".data..percpu", BTF_KIND_DATASEC);
	const struct btf_type *area = id < 0 ? NULL : btf__type_by_id(kernel, (u32)id);

	for (int i = 0; area && i < btf_vlen(area); i++) {
		const struct btf_var_secinfo *place = &btf_var_secinfos(area)[i];
		u32 name = btf__type_by_id(kernel, place->type)->name_off;

		if (!strcmp(btf__name_by_offset(kernel, name), variable))
			return place->offset;
	}
	return -1;
}
