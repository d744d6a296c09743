// SPDX-License-Identifier: MIT
#include "bpf/host/coverage.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "bpf/host/confine.h"
#include "planner/outsiders.h"
#include "util/duration.h"
#include "util/thread.h"

#define RING_SIZE (1U << 18)
#define CONFINED_HITS 4096
/* The table shows the changes that no hook reports, and those whose news was lost. */
#define READ_TABLE_MS 100
/*
 * The kernel holds up every fork on the machine while it attaches or detaches a uprobe. So in a
 * storm of new members the thread rests, to use a tenth of a CPU after the first burst, and also
 * while many links are still closing.
 */
#define REST_FACTOR 10
#define BURST_NS (100 * NS_PER_MS)
#define MOST_BACKLOG 32
#define REST_MS 5

struct coverage {
	struct confinement links;
	struct period command; /* its probes, until its exec has made it a member */
	struct ring_buffer *ring;
	int news_left; /* to read in this round */
	bool outsider_forked;
	bool started;
	u64 cpu_ns;	  /* the thread's, when it last checked */
	u64 rested_at;	  /* when the CPU time that it has used will be paid off */
	u64 clock_offset; /* CLOCK_MONOTONIC less the kernel's clock */

	pthread_t thread;
	int stop; /* an eventfd that wakes the thread, or -1 */
	bool running, stopping;

	pthread_mutex_t lock; /* for the rest; only the thread changes the roster, once it runs */
	struct roster roster;
	struct error refusal; /* why a member could first not be probed */
	bool narrowed;

	bool told_refusal, told_narrowed; /* these belong to the main thread */
	u64 missed_us;
};

static u64 now(const struct coverage *self)
{
	return clock_ns(CLOCK_MONOTONIC) - self->clock_offset;
}

static struct coverage_state *shared_state(const struct coverage *self)
{
	return &self->links.core->object->bss->coverage;
}

/* Returns the slot's period if it is the one seen, and is open. Else NULL. */
static struct period *observe(struct coverage *self, u32 slot, struct identity who,
			      struct window window)
{
	struct period *period = &self->roster.slots[slot];

	if (roster_is_new(period, window))
		confine_detach(&self->links, period);
	period = roster_observe(&self->roster, slot, who, window);
	if (period && self->command.probes.attachment && who.pid == self->command.who.pid) {
		period->probes = self->command.probes;
		self->command = (struct period){ 0 };
		roster_close_gap(&self->roster, period, window.since);
	}
	return period;
}

static int on_news(void *context, void *data, size_t size)
{
	struct coverage *self = context;
	const struct coverage_event *event = data;
	struct period *period = event->news == NEWS_OUTSIDER_SEEN ?
					NULL :
					observe(self, event->slot, event->who, event->window);

	self->outsider_forked |= event->news == NEWS_OUTSIDER_FORKED;
	if (period &&
	    (event->news == NEWS_THREAD_EXECED ||
	     (event->news == NEWS_THREAD_EXITED && (int)event->tid == period->probes.tid))) {
		period->probes.tid = 0;
		roster_open_gap(period, event->time);
	}
	return --self->news_left ? 0 : -EINTR;
}

static void read_table(struct coverage *self)
{
	const struct core *core = self->links.core;
	struct period *period;

	vec_for_each(period, &self->roster.current) {
		/* After one reading, the news of its exit may still be on its way. */
		if (period->missing)
			roster_end_period(&self->roster, period, now(self));
		period->missing = true;
	}
	for (u32 slot = 0; slot < core_process_slots(core); slot++) {
		struct core_process held;

		if (!key_is_published(core_copy_process(core, slot, &held)) || held.exited ||
		    held.depth)
			continue;
		period = observe(self, slot, held.who, held.window);
		if (period)
			period->missing = false;
	}
}

/* Brings the roster up to date, and detaches from the processes that have left it. */
static void take_news(struct coverage *self, bool whole_table)
{
	struct period *period;

	pthread_mutex_lock(&self->lock);
	self->news_left = RING_SIZE / sizeof(struct coverage_event);
	ring_buffer__consume(self->ring);
	if (whole_table)
		read_table(self);
	vec_for_each(period, &self->roster.current) {
		if (period->window.until != WINDOW_OPEN)
			confine_detach(&self->links, period);
	}
	roster_prune(&self->roster);
	pthread_mutex_unlock(&self->lock);
}

/* Returns 0, also if @period has only to wait for its turn or has gone. */
static int cover(struct coverage *self, struct period *period, struct error *error)
{
	int result = confine_attach(&self->links, period, error);

	period->refused = result && result != -ESRCH && result != -E2BIG;
	pthread_mutex_lock(&self->lock);
	if (result)
		roster_open_gap(period, now(self));
	else
		roster_close_gap(&self->roster, period, now(self));
	if (result && result != -ESRCH && !*self->refusal.cause)
		self->refusal = *error;
	pthread_mutex_unlock(&self->lock);
	return result == -ESRCH || result == -E2BIG || !period->who.pid ? 0 : result;
}

static bool must_rest(struct coverage *self)
{
	u64 cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), time = now(self);

	self->rested_at = max_u64(self->rested_at, time) + (cpu_ns - self->cpu_ns) * REST_FACTOR;
	self->cpu_ns = cpu_ns;
	return self->rested_at > time + BURST_NS * REST_FACTOR ||
	       closer_backlog(&self->links.closer) >= MOST_BACKLOG;
}

/* Attaches to the members that lack probes. Returns the first failure, with @error filled. */
static int cover_members(struct coverage *self, bool urgent, struct error *error)
{
	struct period *period;
	int first = 0;

	vec_for_each(period, &self->roster.current) {
		struct error failure;
		int result;

		if (period->refused || !confine_is_due(&self->links, period))
			continue;
		if (READ_ACQUIRE(self->stopping) || (!urgent && must_rest(self)))
			break;
		result = cover(self, period, &failure);
		if (result && !first) {
			first = result;
			*error = failure;
		}
	}
	return first;
}

/* The members get their own probes before the file-wide ones go, so that no call is missed. */
static void narrow(struct coverage *self)
{
	confine_narrow(&self->links);
	__atomic_store_n(&shared_state(self)->narrowing, true, __ATOMIC_SEQ_CST);
	cover_members(self, true, &(struct error){ 0 });
	pthread_mutex_lock(&self->lock);
	if (self->started)
		self->roster.needed_since = min_u64(self->roster.needed_since, now(self));
	self->narrowed = true;
	pthread_mutex_unlock(&self->lock);
	closer_take(&self->links.closer, &self->links.wide_links);
}

static void clear_outsiders(struct coverage *self)
{
	const struct period *period;

	self->outsider_forked = false;
	vec_for_each(period, &self->roster.current) {
		if (period->probes.tid == (int)period->who.pid && period->probes.count &&
		    !confine_clear_outsiders(&self->links, period))
			return;
	}
}

static bool outsider_is_waiting(const struct coverage *self)
{
	return READ_ACQUIRE(shared_state(self)->outsider_seen) && self->links.wide_links.count;
}

static void *keep_covered(void *context)
{
	struct coverage *self = context;
	struct coverage_state *state = shared_state(self);
	struct pollfd fds[] = { { ring_buffer__epoll_fd(self->ring), POLLIN },
				{ self->stop, POLLIN } };
	u64 table_due = 0;

	while (!READ_ACQUIRE(self->stopping)) {
		bool narrows = outsider_is_waiting(self);
		bool whole_table = narrows || now(self) >= table_due;

		if (whole_table)
			table_due = now(self) + READ_TABLE_MS * NS_PER_MS;
		take_news(self, whole_table);
		if (narrows) {
			narrow(self);
			continue;
		}
		if (state->narrowing && !closer_backlog(&self->links.closer))
			state->narrowing = false;
		if (self->outsider_forked && !must_rest(self))
			clear_outsiders(self);
		cover_members(self, false, &(struct error){ 0 });
		if (outsider_is_waiting(self))
			continue;
		if (must_rest(self))
			usleep(REST_MS * 1000);
		else
			poll(fds, ARRAY_SIZE(fds), READ_TABLE_MS);
	}
	return NULL;
}

static void stop_thread(struct coverage *self)
{
	if (!self->running)
		return;
	__atomic_store_n(&self->stopping, true, __ATOMIC_RELEASE);
	eventfd_write(self->stop, 1);
	pthread_join(self->thread, NULL);
	self->running = false;
}

/* Whether members can need probes of their own. */
static bool follows_members(const struct coverage *self)
{
	return !self->links.config->plan.probe_all;
}

/* The programs of bpf/kernel/coverage.bpf.h that send news. */
static const char *const hooks[] = { "cover_fork", "cover_exec", "cover_exit", "cover_rename",
				     "cover_move" };

int coverage_prepare(struct core *core, const struct config *config, struct error *error)
{
	const struct core_bpf *object = core->object;
	bool needed = config->plan.files.count;
	struct coverage *self;

	bpf_map__set_max_entries(object->maps.attachments, 1);
	bpf_map__set_max_entries(object->maps.confined_hits, needed ? CONFINED_HITS : 1);
	bpf_map__set_max_entries(object->maps.coverage_events,
				 needed ? RING_SIZE : (u32)getpagesize());
	if (!needed)
		return 0;
	self = core->coverage = calloc(1, sizeof(*self));
	if (!self)
		return error_no_memory(error);
	self->links = (struct confinement){ core, config, CLOSER_INIT };
	self->stop = -1;
	pthread_mutex_init(&self->lock, NULL);
	if (roster_init(&self->roster, core_process_slots(core)))
		return error_no_memory(error);
	for (size_t i = 0; follows_members(self) && i < ARRAY_SIZE(hooks); i++)
		core_load_unattached(core_program(core, hooks[i]));
	return confine_prepare(&self->links, error);
}

int coverage_attach(struct coverage *self, struct error *error)
{
	const struct core *core = self->links.core;
	int result;

	self->ring = ring_buffer__new(bpf_map__fd(core->object->maps.coverage_events), on_news,
				      self, NULL);
	result = self->ring ? 0 : -errno;
	for (size_t i = 0; !result && follows_members(self) && i < ARRAY_SIZE(hooks); i++)
		result = core_attach(core, core_program(core, hooks[i]));
	return result ? probe_failure("new processes", result, error) :
			confine_attach_wide(&self->links, error);
}

/* Until the members were in the table, each of them looked like an outsider to a probe. */
static int check_early_hits(struct coverage *self, struct error *error)
{
	const struct config *config = self->links.config;
	struct map outsiders = { 0 };
	const struct probed_file *file;
	int result = 0;

	if (__atomic_exchange_n(&shared_state(self)->outsider_seen, false, __ATOMIC_SEQ_CST))
		result = outsiders_find(config->target, &config->plan, true, &outsiders, error);
	vec_for_each(file, &config->plan.files) {
		if (self->links.wide[file->index] && map_get(&outsiders, file->index, 0))
			narrow(self);
	}
	map_clear(&outsiders, free);
	return result;
}

int coverage_take_members(struct coverage *self, struct error *error)
{
	int result;

	if (!follows_members(self))
		return 0;
	take_news(self, true);
	result = cover_members(self, true, error);
	if (!result)
		result = check_early_hits(self, error);
	self->command.who.pid = (u32)self->links.config->target->command.pid;
	if (!result && self->command.who.pid && confine_is_due(&self->links, &self->command))
		result = confine_attach(&self->links, &self->command, error);
	return result;
}

int coverage_start(struct coverage *self, u64 started, u64 monotonic)
{
	int result;

	if (!follows_members(self))
		return 0;
	self->clock_offset = monotonic - started;
	self->started = true;
	if (self->links.probes)
		self->roster.needed_since = started;
	self->stop = eventfd(0, EFD_CLOEXEC);
	result = self->stop < 0 ? -errno : thread_start(&self->thread, keep_covered, self);
	self->running = !result;
	return result;
}

void coverage_tell(struct coverage *self)
{
	struct error refusal;
	bool narrowed;

	pthread_mutex_lock(&self->lock);
	refusal = self->refusal;
	narrowed = self->narrowed;
	pthread_mutex_unlock(&self->lock);
	if (narrowed && !self->told_narrowed)
		notice("a process outside the target has begun to run a probed file, so the probes are now confined to the target, and a new process's first calls can be missed");
	if (*refusal.cause && !self->told_refusal)
		error_print(&refusal);
	self->told_narrowed = narrowed;
	self->told_refusal = *refusal.cause;
}

u64 coverage_missed_us(struct coverage *self, u64 time, bool last)
{
	u64 ns;

	if (last && self->running) {
		stop_thread(self);
		take_news(self, false);
	}
	coverage_tell(self);
	pthread_mutex_lock(&self->lock);
	ns = roster_gaps_ns(&self->roster, time);
	pthread_mutex_unlock(&self->lock);
	/* Late news can shorten a gap that has been reported, and a loss must never shrink. */
	self->missed_us = max_u64(self->missed_us, (ns + NS_PER_US - 1) / NS_PER_US);
	return self->missed_us;
}

void coverage_close(struct coverage *self)
{
	struct period *period;

	if (!self)
		return;
	stop_thread(self);
	if (self->stop >= 0)
		close(self->stop);
	confine_detach(&self->links, &self->command);
	vec_for_each(period, &self->roster.current)
		confine_detach(&self->links, period);
	confine_close(&self->links);
	ring_buffer__free(self->ring);
	roster_release(&self->roster);
	free(self);
}
