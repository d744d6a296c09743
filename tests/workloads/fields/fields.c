// SPDX-License-Identifier: MIT
/*
 * fields OBJECT PROGRAM [STRUCT OLD NEW]...: makes up another kernel by renaming members in this
 * one's BTF, and prints what the BPF program returns there. It writes the file made-up.btf.
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "../workload.h"

#define MADE_UP "made-up.btf"

static void rename_member(struct btf *btf, const char *type, const char *old, const char *new)
{
	int name = btf__add_str(btf, new), id = btf__find_by_name_kind(btf, type, BTF_KIND_STRUCT);
	const struct btf_type *found;

	require(name > 0 && id > 0, type);
	found = btf__type_by_id(btf, (__u32)id);
	for (int i = 0; i < btf_vlen(found); i++)
		if (!strcmp(btf__name_by_offset(btf, btf_members(found)[i].name_off), old))
			btf_members(found)[i].name_off = (__u32)name;
}

int main(int argc, char **argv)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = MADE_UP);
	LIBBPF_OPTS(bpf_test_run_opts, run);
	struct btf *btf = btf__load_vmlinux_btf();
	FILE *file = fopen(MADE_UP, "w");
	struct bpf_object *object;
	const void *data;
	__u32 size;

	require(argc >= 3 && btf && file, "usage: fields OBJECT PROGRAM [STRUCT OLD NEW]...");
	for (int i = 3; i + 2 < argc; i += 3)
		rename_member(btf, argv[i], argv[i + 1], argv[i + 2]);
	data = btf__raw_data(btf, &size);
	require(data && fwrite(data, size, 1, file) == 1 && !fclose(file), MADE_UP);
	object = bpf_object__open_file(argv[1], &options);
	require(object && !bpf_object__load(object), argv[1]);
	require(!bpf_prog_test_run_opts(
			bpf_program__fd(bpf_object__find_program_by_name(object, argv[2])), &run),
		argv[2]);
	printf("%u\n", run.retval);
	return 0;
}
