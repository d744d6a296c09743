// SPDX-License-Identifier: MIT
#include "bpf/host/uprobes.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/abi/probes.h"
#include "bpf/host/features.h"
#include "util/file.h"

/* In the `config` of a uprobe's perf event, whose bit 0 means return. */
#define SEMAPHORE_SHIFT 32

static bool is_wanted(const struct uprobe_request *request, const struct probe *probe)
{
	return probe->kind == PROBE_USER && !probe->joined && request->files[probe->file->index] &&
	       !(probe->only_if_wide && request->tid);
}

size_t uprobes_count(const struct uprobe_request *request)
{
	const struct probe *probe;
	size_t count = 0;

	vec_for_each(probe, &request->plan->probes)
		count += is_wanted(request, probe);
	return count;
}

static int keep_link(struct vec *links, int link)
{
	if (link < 0)
		return link;
	if (!vec_push(links, (void *)(intptr_t)link))
		return 0;
	close(link);
	return -ENOMEM;
}

/*
 * Returns a link's descriptor, or a negative errno. libbpf would print a message for each member
 * that has just exited, and from a thread that must not print.
 */
static int attach_classic(int program, const struct uprobe_batch *batch, u32 at)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = batch->cookies[at]);
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.config = batch->semaphores[at] << SEMAPHORE_SHIFT | batch->on_return,
		.uprobe_path = (uintptr_t)batch->path,
		.probe_offset = batch->offsets[at],
	};
	char type[16];
	ssize_t size = file_read(AT_FDCWD, type, sizeof(type),
				 "/sys/bus/event_source/devices/uprobe/type");
	int event, link;

	if (size < 0)
		return size == -ENOENT ? -ENOTSUP : (int)size;
	attributes.type = (u32)strtoul(type, NULL, 10);
	/* The program runs on every CPU, whichever one the event is for. */
	event = (int)syscall(SYS_perf_event_open, &attributes, batch->pid ? (int)batch->pid : -1,
			     batch->pid ? -1 : 0, -1, PERF_FLAG_FD_CLOEXEC);
	if (event < 0)
		return -errno;
	link = bpf_link_create(program, event, BPF_PERF_EVENT, &options);
	close(event);
	return link;
}

/* @words has room for three numbers for each of the plan's probes. */
static int attach_batch(const struct uprobe_request *request, const struct probed_file *file,
			bool on_return, u64 *words, struct vec *links)
{
	const struct vec *probes = &request->plan->probes;
	u64 *offsets = words, *semaphores = words + probes->count,
	    *tags = words + 2 * probes->count;
	struct uprobe_batch batch = { file->link, offsets,	     semaphores, tags,
				      0,	  (u32)request->tid, on_return };
	int result = 0;

	for (size_t i = 0; i < probes->count; i++) {
		const struct probe *probe = probes->items[i];

		if (probe->file != file || probe->on_return != on_return ||
		    !is_wanted(request, probe))
			continue;
		offsets[batch.count] = probe->offset;
		semaphores[batch.count] = probe->semaphore;
		tags[batch.count++] = (u64)request->attachment << ATTACHMENT_SHIFT | i;
	}
	if (request->multi && batch.count)
		return keep_link(links, uprobe_multi_attach(request->program, &batch));
	for (u32 at = 0; !result && at < batch.count; at++)
		result = keep_link(links, attach_classic(request->program, &batch, at));
	return result;
}

int uprobes_attach(const struct uprobe_request *request, struct vec *links, struct error *error)
{
	u64 *words = calloc(3 * request->plan->probes.count + 1, sizeof(*words));
	const struct probed_file *file;
	int result = 0;

	if (!words)
		return error_no_memory(error);
	vec_for_each(file, &request->plan->files) {
		if (result || !request->files[file->index])
			continue;
		result = attach_batch(request, file, true, words, links);
		if (!result)
			result = attach_batch(request, file, false, words, links);
		if (result)
			probe_failure(file->path, result, error);
	}
	free(words);
	return result;
}
