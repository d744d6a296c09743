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

void core_list_program(struct core *core, const struct view_program *spec)
{
	struct listed_program *listed = core->programs;

	while (listed->spec)
		listed++;
	*listed = (struct listed_program){ spec, core_program(core, spec->name) };
}

void *core_map_array(struct core *core, const struct bpf_map *map, int *failure)
{
	size_t size = (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
	void *address = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
	struct iovec mapping = { address, size };

	if (address != MAP_FAILED && !vec_push_copy(&core->mappings, &mapping, sizeof(mapping)))
		return address;
	if (address != MAP_FAILED)
		munmap(address, size);
	*failure = -ENOMEM;
	return NULL;
}

struct bpf_link **core_link(const struct core *core, const struct bpf_program *program)
{
	const struct bpf_prog_skeleton *entry = core->object->skeleton->progs;

	while (*entry->prog != program)
		entry++;
	return entry->link;
}

int core_attach(const struct core *core, const struct bpf_program *program)
{
	return (*core_link(core, program) = bpf_program__attach(program)) ? 0 : -errno;
}

int core_follow_sleepers(const struct core *core)
{
	struct core_bpf *object = core->object;

	if (object->links.on_wakeup || !bpf_program__autoload(object->progs.on_wakeup) ||
	    !READ_ACQUIRE(core->state->sleeper_moved))
		return 0;
	debug("the kernel has moved a sleeping member, so wake-ups are hooked from now on");
	return core_attach(core, object->progs.on_wakeup);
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

int core_list(const struct bpf_link *iterator, size_t entry_size,
	      int (*take)(void *context, const void *entry), void *context)
{
	int fd = bpf_iter_create(bpf_link__fd(iterator)), result = 0;
	u64 batch[4096];
	ssize_t size = 1;

	if (fd < 0)
		return fd;
	/* Every read is of whole entries. The kernel pauses with EAGAIN after a million objects. */
	while (!result && size) {
		size = read(fd, batch, sizeof(batch) / entry_size * entry_size);
		if (size < 0 && errno != EAGAIN && errno != EINTR)
			result = -errno;
		for (ssize_t at = 0; take && !result && at < size; at += (ssize_t)entry_size)
			result = take(context, (const char *)batch + at);
	}
	close(fd);
	return result;
}

struct bpf_prog_info core_program_info(const struct bpf_program *program)
{
	struct bpf_prog_info info = { 0 };

	if (bpf_program__autoload(program))
		bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &(u32){ sizeof(info) });
	return info;
}

u64 core_skipped(const struct core *core)
{
	struct bpf_program *program;
	u64 skipped = 0;

	/* A thread's last switch does what on_exit and on_task_free would have done. */
	bpf_object__for_each_program(program, core->object->obj)
		if (program != core->object->progs.on_exit &&
		    program != core->object->progs.on_task_free)
			skipped += core_program_info(program).recursion_misses;
	return skipped;
}
