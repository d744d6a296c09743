// SPDX-License-Identifier: MIT
#include "bpf/host/confine.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "bpf/host/features.h"
#include "bpf/host/uprobes.h"
#include "planner/outsiders.h"
#include "target/mappings.h"
#include "util/file.h"

/* Each classic uprobe takes a tenth of a second to detach. */
#define MOST_CLASSIC_PROBES 200
#define MANY_LINKS 20 /* more than this take long to detach */
/* At each hit, the kernel goes through every member's attachment of that probe. */
#define MOST_MEMBERS 1024
#define MOST_MULTI_PROBES 1000000

static struct uprobe_request request_for(const struct confinement *self, const bool *files,
					 bool multi, u32 attachment, int tid)
{
	const struct core_bpf *object = self->core->object;

	return (struct uprobe_request){
		&self->config->plan,
		files,
		bpf_program__fd(multi ? object->progs.on_probe_multi : object->progs.on_probe),
		multi,
		attachment,
		tid,
	};
}

/* How many probes @files have. With @confined, how many of them one member gets. */
static size_t count_probes(const struct confinement *self, const bool *files, bool confined)
{
	return uprobes_count(
		&(struct uprobe_request){ &self->config->plan, files, .tid = confined });
}

static int choose_files(struct confinement *self, struct error *error)
{
	const struct probe_plan *plan = &self->config->plan;
	const struct probed_file *file;
	struct map outsiders = { 0 };
	int result = plan->probe_all ?
			     0 :
			     outsiders_find(self->config->target, plan, true, &outsiders, error);

	vec_for_each(file, &plan->files) {
		if (file->kind == FILE_OWN)
			self->own[file->index] = true;
		else if (plan->probe_all ||
			 (file->may_be_wide && !map_get(&outsiders, file->index, 0)))
			self->wide[file->index] = true;
		else
			self->confined[file->index] = true;
	}
	self->probes = count_probes(self, self->confined, true);
	map_clear(&outsiders, free);
	return result;
}

static int check_classic_limit(const struct confinement *self, struct error *error)
{
	struct vec members = { 0 };
	bool per_member = self->probes && !self->multi_by_pid;
	int result = per_member ? target_scan(self->config->target, NULL, &members, error) : 0;
	size_t probes = per_member ? self->probes * max_u64(members.count, 1) : 0;

	if (!self->multi)
		probes +=
			count_probes(self, self->own, true) + count_probes(self, self->wide, false);
	if (!result && probes > MOST_CLASSIC_PROBES)
		result = error_set(
			error, -E2BIG,
			members.count > 1 ?
				"probe fewer functions or processes, add --probe-all, or use Linux 6.10 or later" :
				"probe fewer functions, or use ftrace or Linux 6.10 or later",
			"this takes %zu probes, and without uprobe_multi BPF's limit is %d", probes,
			MOST_CLASSIC_PROBES);
	vec_clear(&members, free);
	return result;
}

int confine_prepare(struct confinement *self, struct error *error)
{
	const struct core_bpf *object = self->core->object;
	int result = choose_files(self, error);

	self->multi = feature_uprobe_multi(false);
	self->multi_by_pid = self->multi && feature_uprobe_multi(true);
	bpf_program__set_autoload(object->progs.on_probe_multi, self->multi);
	bpf_program__set_expected_attach_type(object->progs.on_probe_multi, ATTACH_UPROBE_MULTI);
	/* Only a classic uprobe can be confined to a process whose main thread has exited. */
	if (!self->multi || !self->config->plan.probe_all)
		bpf_program__set_autoload(object->progs.on_probe, true);
	bpf_map__set_max_entries(object->maps.attachments, 2 * MOST_MEMBERS);
	return result ? result : check_classic_limit(self, error);
}

int confine_attach_wide(struct confinement *self, struct error *error)
{
	struct uprobe_request own =
		request_for(self, self->own, self->multi, ATTACHED_FOR_ALL, getpid());
	struct uprobe_request wide =
		request_for(self, self->wide, self->multi,
			    self->config->plan.probe_all ? ATTACHED_FOR_ALL : ATTACHED_WIDE, 0);
	int result = uprobes_attach(&own, &self->own_links, error);

	return result ? result : uprobes_attach(&wide, &self->wide_links, error);
}

void confine_narrow(struct confinement *self)
{
	for (size_t i = 0; i < MAX_PROBED_FILES; i++) {
		self->narrowed[i] = self->wide[i];
		self->confined[i] |= self->wide[i];
		self->wide[i] = false;
	}
	self->probes = count_probes(self, self->confined, true);
}

/* Makes the hits of @attachment the ones that count in the process. */
static int make_current(const struct confinement *self, u32 pid, u32 attachment,
			struct error *error)
{
	int map = bpf_map__fd(self->core->object->maps.attachments);

	return bpf_map_update_elem(map, &pid, &attachment, BPF_ANY) ? error_no_memory(error) : 0;
}

static void release(struct confinement *self, u32 pid, struct member_probes *probes)
{
	int map = bpf_map__fd(self->core->object->maps.attachments);
	u32 current;

	if (!probes->attachment)
		return;
	/* The PID may have another attachment by now, or be another member's. */
	if (!bpf_map_lookup_elem(map, &pid, &current) && current == probes->attachment)
		bpf_map_delete_elem(map, &pid);
	closer_take(&self->closer, &probes->links);
	self->members--;
	self->used[probes->classic] -= probes->count;
	*probes = (struct member_probes){ 0 };
}

void confine_detach(struct confinement *self, struct period *period)
{
	release(self, period->who.pid, &period->probes);
}

/* Whether the limits let the process @pid, which has @probes, get the rest. */
static int check_room(const struct confinement *self, u32 pid, const struct member_probes *probes,
		      struct error *error)
{
	size_t most = probes->classic ? MOST_CLASSIC_PROBES : MOST_MULTI_PROBES;

	if (self->used[probes->classic] + self->probes - probes->count <= most &&
	    (probes->attachment || self->members < MOST_MEMBERS))
		return 0;
	return error_set(error, -E2BIG, "probe fewer functions or processes, or add --probe-all",
			 "cannot probe process %u: the limits are %d processes and %zu probes%s",
			 pid, MOST_MEMBERS, most, probes->classic ? " without uprobe_multi" : "");
}

/* Attaches what @probes lacks. If that fails, it detaches them all. */
static int complete(struct confinement *self, u32 pid, struct member_probes *probes,
		    struct error *error)
{
	struct uprobe_request request =
		request_for(self, probes->count ? self->narrowed : self->confined, !probes->classic,
			    probes->attachment, probes->tid);
	int result = uprobes_attach(&request, &probes->links, error);

	/* The rest of procstat must still be able to read /proc. */
	if (!result)
		result = files_spare(FEW_FILES, error);
	if (result) {
		release(self, pid, probes);
		return result;
	}
	self->used[probes->classic] += self->probes - probes->count;
	probes->count = self->probes;
	return 0;
}

/*
 * The kernel puts a confined probe in the memory of one thread, and loses track of that memory when
 * the thread exits. For uprobe_multi it must be the main thread. After that thread's exit, closing
 * any link to the probe removes the breakpoint, so the old link stays until the new one is
 * attached.
 */
static int attach_anew(struct confinement *self, struct period *period, struct error *error)
{
	struct member_probes fresh = { .classic = !self->multi_by_pid };
	bool replaces = period->probes.attachment;
	u32 pid = period->who.pid;
	int result;

	/* The first check spares a look at /proc for each member that is waiting for room. */
	if (!replaces && check_room(self, pid, &fresh, error))
		return -E2BIG;
	fresh.tid = mappings_live_thread(self->config->target->proc, (int)pid);
	fresh.classic |= fresh.tid != (int)pid;
	if (period->probes.classic) {
		confine_detach(self, period);
		replaces = false;
	}
	if (check_room(self, pid, &fresh, error))
		return -E2BIG;
	fresh.attachment = FIRST_CONFINED_ATTACHMENT + self->attachments++;
	self->members++;
	/* While narrowing, a probe has to count from the moment that it is attached. */
	result = replaces ? 0 : make_current(self, pid, fresh.attachment, error);
	if (!result)
		result = complete(self, pid, &fresh, error);
	if (!result && replaces)
		result = make_current(self, pid, fresh.attachment, error);
	release(self, pid, result ? &fresh : &period->probes);
	if (!result)
		period->probes = fresh;
	return result;
}

int confine_attach(struct confinement *self, struct period *period, struct error *error)
{
	u32 pid = period->who.pid;

	if (!pid)
		return error_set(error, -ENOTSUP, "run procstat outside it, or add --probe-all",
				 "cannot confine probes to a process outside this PID namespace");
	if (!period->probes.tid)
		return attach_anew(self, period, error);
	return check_room(self, pid, &period->probes, error) ?
		       -E2BIG :
		       complete(self, pid, &period->probes, error);
}

/*
 * A child inherits its parent's breakpoints. The kernel takes a classic one out at its first hit in
 * the wrong process, but one of uprobe_multi only when some link to it is closed.
 */
int confine_clear_outsiders(struct confinement *self, const struct period *member)
{
	struct uprobe_request request =
		request_for(self, self->confined, true, ATTACHED_TO_CLEAR, member->probes.tid);
	struct vec links = { 0 };
	int result = self->multi_by_pid ? uprobes_attach(&request, &links, NULL) : 0;

	closer_take(&self->closer, &links);
	return result;
}

void confine_close(struct confinement *self)
{
	size_t links;

	closer_take(&self->closer, &self->own_links);
	closer_take(&self->closer, &self->wide_links);
	links = closer_backlog(&self->closer);
	if (!self->multi_by_pid && links > MANY_LINKS)
		notice("detaching %zu probes", links);
	closer_wait(&self->closer);
}
