// SPDX-License-Identifier: MIT
#include "bpf/host/trial.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "account/types.h"
#include "bpf/host/skeleton.h"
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

bool trial_hooks_preemptible(void)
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
