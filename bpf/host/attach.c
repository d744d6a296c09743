// SPDX-License-Identifier: MIT
#include "bpf/host/attach.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/host/features.h"
#include "stats/syscall_name.h"
#include "symbols/tracepoints.h"
#include "target/mappings.h"
#include "util/machine.h"

/* Without uprobe_multi, each uprobe takes a tenth of a second to detach. */
#define MOST_SINGLE_UPROBES 200
#define SLOW_TO_DETACH 20
#define NEEDS_KPROBES "use a kernel with fentry or kprobes, or probe a user function"

static struct bpf_program *trampoline_program(const struct core *core, u32 pair, bool on_return)
{
	char name[16];

	snprintf(name, sizeof(name), "%s_%u", on_return ? "leave" : "enter", pair);
	return core_program(core, name);
}

/* The program that is bound to a kernel probe, or NULL. */
static struct bpf_program *trampoline_for(const struct core *core, const struct probe *probe)
{
	for (u32 pair = 0; pair < FENTRY_PAIRS; pair++)
		if (core->trampolines[probe->on_return][pair] == probe)
			return trampoline_program(core, pair, probe->on_return);
	return NULL;
}

/*
 * fexit is preferred, because a kretprobe misses returns while many tasks sleep in its function. A
 * plan lists its functions' probes first, so a function's entry and return probes always get the
 * same mechanism.
 */
static int prepare_kernel(struct core *core, const struct btf *kernel, const struct probe *probe,
			  struct error *error)
{
	struct error refusal = { "fentry is for the first 16 kernel functions" }, second;
	u32 pair = 0;

	if (core->refused.trampolines) {
		refusal = (struct error){ "the kernel cannot attach fentry programs" };
		pair = FENTRY_PAIRS;
	}
	while (pair < FENTRY_PAIRS && core->trampolines[probe->on_return][pair])
		pair++;
	if (pair < FENTRY_PAIRS && !feature_fentry(kernel, probe->name, NEEDS_KPROBES, &refusal)) {
		struct bpf_program *program = trampoline_program(core, pair, probe->on_return);

		core->trampolines[probe->on_return][pair] = probe;
		core->object->rodata->config.fentry_cookies[probe->on_return][pair] = probe->cookie;
		bpf_program__set_autoload(program, true);
		bpf_program__set_autoattach(program, false);
		bpf_program__set_attach_target(program, 0, probe->name);
		return 0;
	}
	bpf_program__set_autoload(core->object->progs.on_probe, true);
	if (!machine_kprobes(NEEDS_KPROBES, &second))
		return 0;
	return error_set(error, -ENOTSUP, NEEDS_KPROBES, "cannot probe %s: %s, and %s", probe->name,
			 refusal.cause, second.cause);
}

/* Where on_raw_syscall() looks for a tracepoint's cookie, or NULL if it does not handle @probe. */
static u64 *raw_syscall_cookie(const struct core *core, const struct probe *probe)
{
	struct core_config *config = &core->object->rodata->config;
	bool leaving = !strncmp(probe->name, "sys_exit_", strlen("sys_exit_"));
	int number;

	if (!config->perf_hooks || strcmp(probe->group, "syscalls") != 0)
		return NULL;
	number = syscall_number_of(probe->name + strlen(leaving ? "sys_exit_" : "sys_enter_"));
	return number >= 0 && number < PROBED_SYSCALLS ? &config->syscall_cookies[leaving][number] :
							 NULL;
}

static void prepare_tracepoint(const struct core *core, const struct probe *probe)
{
	const struct core_bpf *object = core->object;
	u64 *cookie = raw_syscall_cookie(core, probe);

	if (cookie)
		*cookie |= probe->cookie;
	bpf_program__set_autoload(
		cookie ? object->progs.on_raw_syscall : object->progs.on_tracepoint, true);
}

int attach_prepare(struct core *core, const struct btf *kernel, const struct probe_plan *plan,
		   struct error *error)
{
	const struct core_bpf *object = core->object;
	const struct probe *probe;
	size_t uprobes = 0;
	bool multi;

	bpf_program__set_autoload(object->progs.on_probe, false);
	bpf_program__set_autoload(object->progs.on_tracepoint, false);
	vec_for_each(probe, &plan->probes) {
		int result = probe->kind == PROBE_KERNEL ?
				     prepare_kernel(core, kernel, probe, error) :
				     0;

		if (result)
			return result;
		if (probe->cookie & HIT_GO && machine_locked_down())
			return error_set(error, -EPERM, "boot without lockdown=confidentiality",
					 "kernel lockdown keeps BPF from following goroutines");
		if (probe->kind == PROBE_TRACEPOINT)
			prepare_tracepoint(core, probe);
		uprobes += probe->kind == PROBE_USER;
	}
	multi = uprobes && feature_uprobe_multi(plan->pids.count);
	bpf_program__set_autoload(object->progs.on_probe_multi, multi);
	bpf_program__set_expected_attach_type(object->progs.on_probe_multi, ATTACH_UPROBE_MULTI);
	if (uprobes && !multi)
		bpf_program__set_autoload(object->progs.on_probe, true);
	uprobes *= max_u64(plan->pids.count, 1);
	if (!multi && uprobes > MOST_SINGLE_UPROBES)
		return error_set(
			error, -E2BIG, "probe fewer functions, or use ftrace or Linux 6.6 or later",
			"this takes %zu probes, and without uprobe_multi BPF's limit is %d",
			uprobes, MOST_SINGLE_UPROBES);
	return 0;
}

static int keep_link(struct attachments *attached, struct bpf_link *link)
{
	if (!link)
		return -errno;
	if (!vec_push(&attached->links, link))
		return 0;
	bpf_link__destroy(link);
	return -ENOMEM;
}

static struct attachments *attachments_of(struct core *core, const struct probe *probe)
{
	return probe->file->confined ? &core->confined : &core->attached;
}

static int attach_batch(struct core *core, const struct vec *probes, u32 pid)
{
	const struct probe *first = probes->items[0];
	u64 *words = calloc(3 * probes->count, sizeof(*words));
	struct uprobe_batch batch = { first->file->link,     words,
				      words + probes->count, words + 2 * probes->count,
				      (u32)probes->count,    pid,
				      first->on_return };
	int link;

	if (!words)
		return -ENOMEM;
	for (size_t i = 0; i < probes->count; i++) {
		const struct probe *probe = probes->items[i];

		words[i] = probe->offset;
		words[probes->count + i] = probe->semaphore;
		words[2 * probes->count + i] = probe->cookie;
	}
	link = uprobe_multi_attach(bpf_program__fd(core->object->progs.on_probe_multi), &batch);
	free(words);
	if (link < 0 || !vec_push(&attachments_of(core, first)->batches, (void *)(intptr_t)link))
		return link < 0 ? link : 0;
	close(link);
	return -ENOMEM;
}

/* @probes are in one file, and all on entry or all on return. */
static int attach_uprobes(struct core *core, const struct vec *probes, u32 pid)
{
	const struct probe *probe;
	int result = 0;

	if (bpf_program__autoload(core->object->progs.on_probe_multi))
		return attach_batch(core, probes, pid);
	vec_for_each(probe, probes) {
		LIBBPF_OPTS(bpf_uprobe_opts, options, .ref_ctr_offset = probe->semaphore,
			    .bpf_cookie = probe->cookie, .retprobe = probe->on_return);

		if (!result)
			result =
				keep_link(attachments_of(core, probe),
					  bpf_program__attach_uprobe_opts(
						  core->object->progs.on_probe, pid ? (int)pid : -1,
						  probe->file->link, probe->offset, &options));
	}
	return result;
}

static int attach_file(struct core *core, const struct probe_plan *plan,
		       const struct probed_file *file, bool on_return)
{
	bool confined = file->confined && !core->widened;
	struct vec probes = { 0 };
	struct probe *probe;
	const void *pid;
	int result = 0;

	vec_for_each(probe, &plan->probes) {
		if (!result && probe->file == file && probe->on_return == on_return)
			result = vec_push(&probes, probe);
	}
	if (!result && probes.count && !confined)
		result = attach_uprobes(core, &probes, file->kind == FILE_OWN ? (u32)getpid() : 0);
	vec_for_each(pid, &plan->pids) {
		if (!result && probes.count && confined)
			result = attach_uprobes(core, &probes, (u32)(uintptr_t)pid);
		result = result == -ESRCH ? 0 : result;
	}
	vec_clear(&probes, NULL);
	return result;
}

static int attach_kernel(struct core *core, const struct probe *probe)
{
	LIBBPF_OPTS(bpf_kprobe_opts, options, .bpf_cookie = probe->cookie,
		    .retprobe = probe->on_return);
	const struct bpf_program *trampoline = trampoline_for(core, probe);
	int result;

	if (!trampoline)
		return keep_link(&core->attached,
				 bpf_program__attach_kprobe_opts(core->object->progs.on_probe,
								 probe->name, &options));
	/* Before Linux 6.4, arm64 loads such a program and then cannot attach it. */
	result = keep_link(&core->attached, bpf_program__attach(trampoline));
	if (result && result != -EMFILE && result != -ENOMEM)
		core->refused.trampolines = core->retry = true;
	return result;
}

int attach_tracepoint(struct core *core, const struct bpf_program *program, u64 id, u64 cookie)
{
	struct perf_event_attr event = { .type = PERF_TYPE_TRACEPOINT,
					 .size = sizeof(event),
					 .config = id };
	LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = cookie);
	int fd = (int)syscall(SYS_perf_event_open, &event, -1, sched_getcpu(), -1,
			      PERF_FLAG_FD_CLOEXEC);
	struct bpf_link *link;

	if (fd < 0)
		return -errno;
	link = bpf_program__attach_perf_event_opts(program, fd, &options);
	if (!link) {
		int cause = errno;

		close(fd);
		return -cause;
	}
	/*
	 * The program runs on every CPU even with the perf event disabled. Enabled, the event would
	 * only add the cost of counting on this CPU.
	 */
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	return keep_link(&core->attached, link);
}

static int attach_raw_syscalls(struct core *core, struct error *error)
{
	static const char *const events[] = { "sys_enter", "sys_exit" };
	const struct bpf_program *program = core->object->progs.on_raw_syscall;

	for (u64 leaving = 0; bpf_program__autoload(program) && leaving < 2; leaving++) {
		u64 id;
		int result = tracepoint_find("raw_syscalls", events[leaving], &id, error);

		if (result)
			return result;
		result = attach_tracepoint(core, program, id, leaving);
		if (result)
			return probe_failure(events[leaving], result, error);
	}
	return 0;
}

static int attach_files(struct core *core, const struct probe_plan *plan, bool only_confined,
			struct error *error)
{
	const struct probed_file *file;

	vec_for_each(file, &plan->files) {
		int result;

		if (only_confined && !file->confined)
			continue;
		result = attach_file(core, plan, file, true);
		if (!result)
			result = attach_file(core, plan, file, false);
		if (result)
			return probe_failure(file->path, result, error);
	}
	return 0;
}

int attach_probes(struct core *core, const struct probe_plan *plan, struct probe_results *results,
		  struct error *error)
{
	const struct probe *probe;
	int result;

	plan_announce(plan, true);
	result = attach_files(core, plan, false, error);
	if (result)
		return result;
	vec_for_each(probe, &plan->probes) {
		result = probe->kind == PROBE_KERNEL ? attach_kernel(core, probe) : 0;
		if (probe->kind == PROBE_TRACEPOINT && !raw_syscall_cookie(core, probe))
			result = attach_tracepoint(core, core->object->progs.on_tracepoint,
						   probe->offset, probe->cookie);
		if (result)
			return probe_failure(probe->name, result, error);
		if (probe->kind == PROBE_KERNEL && !trampoline_for(core, probe) &&
		    probe->cookie & HIT_LEAVE &&
		    bitset_add(&results->kretprobes, hit_function(probe->cookie)))
			return error_no_memory(error);
	}
	return attach_raw_syscalls(core, error);
}

static void link_free(void *link)
{
	bpf_link__destroy(link);
}

static void batch_free(void *link)
{
	close((int)(intptr_t)link);
}

static void detach(struct attachments *attached)
{
	if (attached->links.count > SLOW_TO_DETACH)
		notice("detaching %zu probes", attached->links.count);
	vec_clear(&attached->links, link_free);
	vec_clear(&attached->batches, batch_free);
}

static bool has_lost_main_thread(const struct probe_plan *plan, int proc)
{
	const void *item;

	vec_for_each(item, &plan->pids) {
		int pid = (int)(uintptr_t)item;

		if (mappings_live_thread(proc, pid) != pid)
			return true;
	}
	return false;
}

int attach_again_if_lost(struct core *core, const struct probe_plan *plan, int proc,
			 bool thread_execed, struct error *error)
{
	bool gone;

	/*
	 * A uprobe_multi link outlasts the main thread's exit, but not an exec by another thread.
	 */
	if (core->widened ||
	    !(core->confined.links.count || (thread_execed && core->confined.batches.count)))
		return 0;
	gone = has_lost_main_thread(plan, proc);
	if (!gone && !thread_execed)
		return 0;
	notice("the target has lost its main thread, and with it the probes that were confined to it; calls were missed until now%s",
	       gone ? ", and from now on every process pays for those probes" : "");
	detach(&core->confined);
	core->widened = gone;
	return attach_files(core, plan, true, error);
}

void attach_close(struct core *core)
{
	detach(&core->attached);
	detach(&core->confined);
}
