// SPDX-License-Identifier: MIT
#include "bpf/host/preemption.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "bpf/host/attach.h"
#include "names/tracepoints.h"
#include "trial.skel.h"

#define WAITER_PATIENCE_MS 1000
#define PAUSE_US 100

static void *await_doorbell(void *context)
{
	struct trial_bpf *trial = context;
	struct pollfd doorbell = { bpf_map__fd(trial->maps.doorbell), POLLIN };

	trial->bss->armed = true;
	trial->bss->waiter_ready = true;
	poll(&doorbell, 1, WAITER_PATIENCE_MS);
	trial->bss->waiter_ran = true;
	return NULL;
}

static int start_thread(pthread_t *thread, void *(*work)(void *), struct trial_bpf *trial,
			bool real_time)
{
	pthread_attr_t attributes;
	cpu_set_t one;
	int failure;

	CPU_ZERO(&one);
	CPU_SET(trial->bss->trial_cpu, &one);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(one), &one);
	pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
	pthread_attr_setschedpolicy(&attributes, real_time ? SCHED_FIFO : SCHED_OTHER);
	pthread_attr_setschedparam(&attributes, &(struct sched_param){ real_time });
	failure = pthread_create(thread, &attributes, work, trial);
	pthread_attr_destroy(&attributes);
	return failure;
}

/* The waiter shares this thread's CPU and outranks it, so once it has armed the hook it sleeps. */
static void *fire_hook(void *context)
{
	const struct trial_bpf *trial = context;
	pthread_t waiter;

	if (start_thread(&waiter, await_doorbell, context, true))
		return NULL;
	while (!__atomic_load_n(&trial->bss->waiter_ready, __ATOMIC_ACQUIRE))
		usleep(PAUSE_US);
	prctl(PR_SET_NAME, "preempt-trial");
	pthread_join(waiter, NULL);
	return context;
}

/*
 * Finds out whether the kernel preempts a program on a tracepoint, by trying to make it. Also true
 * if the trial cannot run: it needs the right to start a real-time thread.
 */
static bool hooks_preemptible(void)
{
	struct trial_bpf *trial = trial_bpf__open();
	void *finished = NULL;
	pthread_t thread;
	bool preemptible;

	if (!trial)
		return true;
	trial->bss->trial_cpu = (u32)sched_getcpu();
	bpf_map__set_max_entries(trial->maps.doorbell, (u32)getpagesize());
	if (!trial_bpf__load(trial) && !trial_bpf__attach(trial) &&
	    !start_thread(&thread, fire_hook, trial, false))
		pthread_join(thread, &finished);
	preemptible = !finished || trial->bss->armed || trial->bss->preempted;
	trial_bpf__destroy(trial);
	return preemptible;
}

/* The perf-event form of a PREEMPTIBLE_HOOK. */
static struct bpf_program *perf_form(const struct core *core, const struct listed_program *listed)
{
	char name[64];

	snprintf(name, sizeof(name), "%s_perf", listed->spec->name);
	return core_program(core, name);
}

static bool find_tracepoints(struct core *core)
{
	struct listed_program *listed;
	struct error error;

	for_each_listed(listed, core) {
		const struct view_program *spec = listed->spec;

		if (spec->event && bpf_program__autoload(listed->program) &&
		    tracepoint_find(spec->group, spec->event, &listed->tracepoint, &error)) {
			debug("%s", error.cause);
			return false;
		}
	}
	return true;
}

void preemption_prepare(struct core *core)
{
	struct core_config *config = &core->object->rodata->config;
	const struct listed_program *listed;

	if (!hooks_preemptible())
		return;
	config->perf_hooks = !core->refused.perf_hooks && find_tracepoints(core);
	config->preemptible_hooks = !config->perf_hooks;
	debug("the kernel may preempt hooks, %s",
	      config->perf_hooks ? "so they go through perf events" : "and then skips others");
	if (!config->perf_hooks)
		return;
	for_each_listed(listed, core) {
		if (!listed->tracepoint)
			continue;
		bpf_program__set_autoload(perf_form(core, listed), true);
		bpf_program__set_autoload(listed->program, false);
	}
	/* Matching a rename against a NAME needs the task, which a perf event's record lacks. */
	bpf_program__set_autoload(core->object->progs.on_rename, config->rule.kind == TARGET_NAME);
}

int preemption_attach(struct core *core)
{
	const struct listed_program *listed;
	int result = 0;

	for_each_listed(listed, core) {
		if (!result && core->object->rodata->config.perf_hooks && listed->tracepoint)
			result = attach_tracepoint(core, perf_form(core, listed),
						   listed->tracepoint, 0);
	}
	if (result)
		core->refused.perf_hooks = core->retry = true;
	return result;
}
