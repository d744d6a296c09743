// SPDX-License-Identifier: MIT
#include "tracefs/probes.h"

#include <unistd.h>

#include "planner/outsiders.h"
#include "tracefs/hits.h"
#include "util/machine.h"

#ifdef __x86_64__
#define FLAGS "%flags"
#define GOROUTINE "%r14"
#else
#define FLAGS "%pstate"
#define GOROUTINE "%x28"
#endif

/* How many calls of a kernel function can be waiting to return, among all processes. */
#define KERNEL_RETURNS "r1024"

/* By where a probe is, and then by whether it is on return. */
static const char *const event_names[][2] = {
	{ "user", "user_return" },
	{ "kernel", "kernel_return" },
	{ "own", "own_return" },
};

enum {
	IN_USER,
	IN_KERNEL,
	IN_OWN
};

static int place_of(const struct probe *probe)
{
	return probe->kind == PROBE_KERNEL   ? IN_KERNEL :
	       probe->file->kind == FILE_OWN ? IN_OWN :
					       IN_USER;
}

static int on_hit(struct tracker *tracker, const struct trace_event *event)
{
	struct probe_hit hit = { .cookie = event_number(event, 0),
				 .time = event->record->time,
				 .sp = event_number(event, 1),
				 .flags = event_number(event, 2),
				 .goroutine = event_number(event, 3),
				 .go_stack_top = event_number(event, 4) };

	/* A call that began just before the probes were withdrawn would never be seen to end. */
	if (event->format->spec.variant == IN_USER && tracker->unprobed_since)
		return 0;
	if (event->format->spec.variant == IN_USER && !member_task(tracker, event->tid))
		tracker->outsider_hit_at = hit.time;
	return hits_take(tracker, event->tid, &hit);
}

static int on_tracepoint(struct tracker *tracker, const struct trace_event *event)
{
	const struct probe *probe = tracker->config->plan.probes.items[event->format->spec.variant];

	return hits_take(tracker, event->tid,
			 &(struct probe_hit){ probe->cookie, event->record->time });
}

static int enable_tracepoints(struct channel *channel, const struct probe_plan *plan,
			      struct error *error)
{
	int result = 0;

	for (size_t i = 0; !result && i < plan->probes.count; i++) {
		const struct probe *probe = plan->probes.items[i];
		const struct event_spec specs[] = {
			{ probe->group, probe->name, on_tracepoint, (int)i }, { 0 }
		};

		if (probe->kind == PROBE_TRACEPOINT)
			result = decoder_enable(&channel->decoder, channel->instance, specs, error);
	}
	return result;
}

static int define(const struct session *session, const struct probe *probe)
{
	const char *kind = !probe->on_return	       ? "p" :
			   probe->kind == PROBE_KERNEL ? KERNEL_RETURNS :
							 "r";
	char command[1024], site[576], go[64] = "g=\\0 top=\\0";

	if (probe->kind == PROBE_KERNEL)
		snprintf(site, sizeof(site), "%s", probe->name);
	else
		snprintf(site, sizeof(site), probe->semaphore ? "%s:0x%llx(0x%llx)" : "%s:0x%llx",
			 probe->file->link, probe->offset, probe->semaphore);
	if (probe->cookie & HIT_GO)
		snprintf(go, sizeof(go), "g=%s top=+%d(%s)", GOROUTINE, GO_STACK_TOP, GOROUTINE);
	snprintf(command, sizeof(command), "%s:%s/%s %s cookie=\\%llu sp=%%sp cpu_flags=%s %s",
		 kind, session->name, event_names[place_of(probe)][probe->on_return], site,
		 probe->cookie, FLAGS, go);
	return dynamic_event_write(command);
}

static int check_kernel(const struct session *session, const struct probe *probe,
			struct error *error)
{
	bool kernel = probe->kind == PROBE_KERNEL;

	if (faccessat(session->root, kernel ? "kprobe_events" : "uprobe_events", F_OK, 0))
		return error_set(error, -ENOTSUP, "use a kernel that has them",
				 "ftrace has no %s here", kernel ? "kprobes" : "uprobes");
	return kernel ? machine_function_hooks(error) : 0;
}

/* Opens @channel if it is NULL. The one for the target's files records outsiders' hits too. */
static int need_channel(struct tracing *tracing, const struct tracker *tracker, int place,
			struct channel **channel, struct error *error)
{
	if (*channel)
		return 0;
	return tracing_open_channel(tracing, tracker, place == IN_USER ? "uprobes" : "probes",
				    place == IN_USER && !tracker->config->plan.probe_all, channel,
				    error);
}

/* Without a @channel, the probes' hits go to the main instance. */
static int enable(struct tracing *tracing, struct channel *channel, int place, bool on_return,
		  struct error *error)
{
	const struct event_spec specs[] = {
		{ tracing->session.name,
		  event_names[place][on_return],
		  on_hit,
		  place,
		  { "cookie", "sp", "cpu_flags", "g", "top" } },
		{ 0 },
	};

	return channel ? decoder_enable(&channel->decoder, channel->instance, specs, error) :
			 decoder_enable(&tracing->decoder, tracing->main, specs, error);
}

int probes_refuse_outsiders(const struct config *config, struct error *error)
{
	const struct probed_file *file;
	struct map outsiders = { 0 };
	int result = config->plan.probe_all ? 0 :
					      outsiders_find(config->target, &config->plan, false,
							     &outsiders, error);

	vec_for_each(file, &config->plan.files) {
		const struct outsider *outsider = map_get(&outsiders, file->index, 0);

		if (!result && outsider)
			result = error_set(
				error, -ETXTBSY,
				config->needs & NEEDS_CALL_PATHS ?
					"leave out --calls, which needs ftrace, or give the target a copy of the file, or add --probe-all" :
					"allow BPF, or give the target a copy of the file, or add --probe-all",
				"ftrace cannot confine probes to the target, and they would slow or kill %s[%d], which also runs %s",
				outsider->comm.text, outsider->pid, file->path);
	}
	map_clear(&outsiders, free);
	return result;
}

int probes_attach(struct tracing *tracing, const struct tracker *tracker, struct error *error)
{
	const struct probe_plan *plan = &tracker->config->plan;
	bool used[ARRAY_SIZE(event_names)][2] = { 0 };
	struct channel *channels[ARRAY_SIZE(event_names)] = { 0 };
	const struct probe *probe;
	int result = 0;

	plan_announce(plan);
	vec_for_each(probe, &plan->probes) {
		int place = probe->kind == PROBE_TRACEPOINT ? IN_KERNEL : place_of(probe);
		bool *seen = &used[place][probe->on_return];

		if (place != IN_OWN)
			result = need_channel(tracing, tracker, place, &channels[place], error);
		if (result)
			return result;
		if (probe->kind == PROBE_TRACEPOINT)
			continue;
		result = *seen ? 0 : check_kernel(&tracing->session, probe, error);
		if (result)
			return result;
		*seen = true;
		result = define(&tracing->session, probe);
		if (result)
			return probe_failure(probe->file ? probe->file->path : probe->name, result,
					     error);
		if (probe->kind == PROBE_KERNEL && probe->cookie & HIT_LEAVE &&
		    bitset_add(&tracker->ledger->probes.kretprobes, hit_function(probe->cookie)))
			return error_no_memory(error);
	}
	for (int place = 0; place < (int)ARRAY_SIZE(event_names); place++)
		for (int on_return = 1; !result && on_return >= 0; on_return--)
			result = used[place][on_return] ?
					 enable(tracing, channels[place], place, on_return, error) :
					 0;
	tracing->uprobes = channels[IN_USER];
	if (!result && channels[IN_KERNEL])
		result = enable_tracepoints(channels[IN_KERNEL], plan, error);
	return result;
}

int probes_withdraw(struct tracing *tracing, struct error *error)
{
	int result = setting_write(tracing->uprobes->instance, "events/enable", "0");

	tracing->uprobes = NULL;
	if (result)
		return setting_failure("the probes", result, error);
	notice("a process outside the target has begun to run a probed file, and ftrace cannot confine probes, so they are removed for the rest of the run; --probe-all keeps them");
	return 0;
}
