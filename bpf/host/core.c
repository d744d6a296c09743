// SPDX-License-Identifier: MIT
#include "bpf/host/core.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

int core_find(const struct core *core, enum core_table table, u64 key)
{
	const struct core_region *region = &core->regions[table];
	struct slot_search search = search_begin(region->base, region->size, key, 0, SEARCH_FIND);

	for (u32 attempt = 0; attempt < SLOT_ATTEMPTS; attempt++)
		if (search_examine(&search, &core->keys[search_advance(&search, attempt)]))
			break;
	return search_result(&search);
}

u64 core_copy_process(const struct core *core, u32 slot, struct core_process *copy)
{
	u64 key = core_key(core, TABLE_PROCESSES, slot);

	if (!key_is_published(key) && !key_is_finished(key))
		return KEY_FREE;
	*copy = core->processes[slot];
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return core_key(core, TABLE_PROCESSES, slot) == key ? key : KEY_FREE;
}

int core_list_program(struct core *core, const struct view_program *spec)
{
	struct listed_program *listed = vec_push_new(&core->programs, sizeof(*listed));

	if (!listed)
		return -ENOMEM;
	listed->spec = spec;
	listed->program = core_program(core, spec->name);
	return 0;
}

void *core_map_array(struct core *core, const struct bpf_map *map, int *failure)
{
	size_t size = (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
	struct iovec *mapping = vec_push_new(&core->mappings, sizeof(*mapping));
	void *address = mapping ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
				       bpf_map__fd(map), 0) :
				  MAP_FAILED;

	if (address == MAP_FAILED) {
		*failure = -ENOMEM;
		return NULL;
	}
	*mapping = (struct iovec){ address, size };
	return address;
}

struct bpf_link **core_link(const struct core *core, const struct bpf_program *program)
{
	const struct bpf_prog_skeleton *entry = core->object->skeleton->progs;

	while (*entry->prog != program)
		entry++;
	return entry->link;
}

int core_follow_sleepers(const struct core *core)
{
	struct core_bpf *object = core->object;

	if (object->links.on_wakeup || !bpf_program__autoload(object->progs.on_wakeup) ||
	    !READ_ACQUIRE(core->state->sleeper_moved))
		return 0;
	debug("the kernel has moved a sleeping member, so wake-ups are hooked from now on");
	object->links.on_wakeup = bpf_program__attach(object->progs.on_wakeup);
	return object->links.on_wakeup ? 0 : -errno;
}

int core_run(const struct bpf_program *program, int cpu)
{
	const u64 argument = (u64)IRQ_BOUNDARY;
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &argument,
		    .ctx_size_in = sizeof(argument), .flags = cpu < 0 ? 0 : BPF_F_TEST_RUN_ON_CPU,
		    .cpu = cpu < 0 ? 0 : (u32)cpu);
	int result = bpf_prog_test_run_opts(bpf_program__fd(program), &options);

	return result == -ENXIO ? 0 : result;
}

int core_iterate(const struct bpf_link *iterator)
{
	int fd = bpf_iter_create(bpf_link__fd(iterator)), result;
	char unused;

	if (fd < 0)
		return fd;
	/* The programs write nothing. The kernel pauses with EAGAIN after a million tasks. */
	do
		result = read(fd, &unused, 1) < 0 ? -errno : 0;
	while (result == -EAGAIN || result == -EINTR);
	close(fd);
	return result;
}

u64 core_skipped(const struct core *core)
{
	struct bpf_program *program;
	u64 skipped = 0;

	bpf_object__for_each_program(program, core->object->obj) {
		struct bpf_prog_info info = { 0 };
		u32 size = sizeof(info);

		/* A thread's last switch does what these two would have done. */
		if (program != core->object->progs.on_exit &&
		    program != core->object->progs.on_task_free && bpf_program__autoload(program) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			skipped += info.recursion_misses;
	}
	return skipped;
}
