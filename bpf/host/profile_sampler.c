// SPDX-License-Identifier: MIT
#include "bpf/host/profile_sampler.h"

#include <bpf/bpf.h>
#include <linux/capability.h>
#include <unistd.h>

#include "bpf/host/features.h"
#include "bpf/host/profile_goroutines.h"
#include "bpf/host/profile_timers.h"
#include "bpf/views/profile_abi.h"
#include "profile/cadence.h"
#include "profile/hazards.h"
#include "profile/unwinder.h"
#include "stats/profile_samples.h"
#include "stats/profile_thinning.h"
#include "target/pages.h"
#include "target/target.h"
#include "util/duration.h"
#include "util/file.h"
#include "util/machine.h"

#define MOST_COPIES_PER_S 5000		  /* of waiting and sleeping threads' stacks */
#define LONGEST_REST_NS (100 * NS_PER_MS) /* the buffers are read this often at any rate */
/*
 * Waking costs more than a sample does. So after a few ticks with no stack to copy, the sampler
 * dozes: it skips most ticks, until one finds a waiting thread or a hook says that one has slept.
 */
#define QUIET_TICKS 3
#define DOZING_TICKS 8
#define EAGER_LOOKS 16
#define SURVEY_LIFE_NS NS_PER_S
/* The highest perf_event_paranoid that Linux itself gives a meaning. */
#define MAINLINE_PARANOID 2
#define ENOUGH (-EINTR) /* stops the ring buffer's reader */

/* What the loader knows of one thread slot. */
struct watched {
	struct held_sample sample;
	u64 put_off; /* an off_cpu_stretch() that a tick had no time to sample, or 0 */
	bool held;
	/* The pages of its stack, if a survey found that it had touched them all. */
	u64 stack_start;
	u64 stack_end;
	u64 survey_expires;
	u32 surveyed_tid; /* a slot passes from one thread to another */
};

struct sampler {
	const struct collector *collector;
	struct core *core;
	struct ledger *ledger;
	struct unwinder unwinder;
	struct timers timers;
	struct goroutine_sampler goroutines;
	struct ring_buffer *ring;
	u64 read_until; /* the reader stops after a sample that is newer than this */
	struct profile_thread *threads;
	u64 *marks;
	u64 *due; /* a bit for each thread whose held sample may have ended, or that has none */
	struct watched *watched;
	u32 slots;
	u32 first_word; /* of `due`, for the next tick */
	struct cadence cadence;
	u64 tick_ns; /* the mean, which each repeat of a held sample stands for */
	u64 next_tick;
	u64 next_round;
	u64 quiet_ticks; /* since a stack was last copied */
};

static void lose(const struct sampler *sampler, u64 samples)
{
	__atomic_fetch_add(&sampler->core->state->lost[view_loss(VIEW_PROFILE)], samples,
			   __ATOMIC_RELAXED);
}

/*
 * @result is one of stats/profile_samples.h: an errno, or a number of samples that found no room.
 */
static int count_loss(const struct sampler *sampler, s64 result)
{
	if (result > 0)
		lose(sampler, (u64)result);
	return result < 0 ? (int)result : 0;
}

/*
 * A sample in a runtime's own code can be the first sign of one, and is then unwound again. Reading
 * that code takes a while, so the first few processes are looked at without a sign.
 */
static int unwind(struct sampler *sampler, const struct stack_sample *sample, struct raw_stack *raw,
		  u32 *stack)
{
	struct runtime_set *set = sampler->core->runtimes;
	int result = runtime_set_find(set, sample->process, sample->runtime,
				      set->looks < EAGER_LOOKS, &raw->runtime);

	if (!result)
		result = unwinder_take(&sampler->unwinder, raw, stack);
	if (result || raw->runtime || !sampler->unwinder.met_runtime)
		return result;
	result = runtime_set_find(set, sample->process, sample->runtime, true, &raw->runtime);
	return result || !raw->runtime ? result : unwinder_take(&sampler->unwinder, raw, stack);
}

static int on_sample(void *context, void *data, size_t size)
{
	const struct stack_sample *sample = data;
	struct sampler *sampler = context;
	struct watched *watched = &sampler->watched[sample->slot];
	size_t stack_size =
		size - sizeof(*sample) - sample->captured * sizeof(struct captured_frame);
	struct raw_stack raw = {
		.time = { sample->time, sampler->read_until },
		.pid = (int)sample->who.pid,
		.kernel_only = sample->flags & SAMPLE_KERNEL_ONLY,
		.registers = registers_from(sample->registers),
		.copy = { (const u8 *)(sample + 1), sample->stack_start, stack_size },
		.was_running = sample->activity == ACTIVITY_RUNNING,
		.in_request = sample->flags & SAMPLE_IN_REQUEST && sample->activity & KIND_IDLE,
		.captured = (const void *)((const u8 *)(sample + 1) + stack_size),
		.captured_count = sample->captured,
		.captured_all = sample->flags & SAMPLE_CAPTURED_ALL,
		.kernel = sample->kernel,
		.kernel_frames = sample->kernel_frames,
	};
	struct held_sample taken = { .who = sample->who,
				     .has_row = !(sample->flags & SAMPLE_NO_ROW),
				     .thread_id = sample->thread_id,
				     .activity = sample->activity };
	int result = timers_advance(&sampler->timers, sample->time);

	if (!result && raw.pid && raw.copy.size)
		result = timers_need_space(&sampler->timers, raw.pid);
	if (!result)
		result = unwind(sampler, sample, &raw, &taken.stack);
	if (!result)
		result = samples_remember(sampler->ledger, &taken, sample->slot,
					  sat_sub(sample->time, sampler->collector->started));
	if (!result && sample->flags & SAMPLE_HELD) {
		result =
			count_loss(sampler, samples_hold(sampler->ledger, &taken, sample->off_since,
							 sample->taken_at, sampler->tick_ns));
		sampler->quiet_ticks = 0;
		watched->sample = taken;
		watched->put_off = 0;
		watched->held = true;
	} else if (!result) {
		result = count_loss(sampler, samples_add(sampler->ledger, &taken));
	}
	return result || sample->time <= sampler->read_until ? result : ENOUGH;
}

/* Takes the samples up to the present, and no more, so that a flood cannot keep the run here. */
static int read_samples(struct sampler *sampler)
{
	int result;

	sampler->read_until = timers_now(&sampler->timers);
	memory_forget(&sampler->core->runtimes->store.memory);
	result = ring_buffer__consume(sampler->ring);
	return result >= 0 || result == ENOUGH ? 0 : result;
}

/*
 * Where /proc does not show the pages, the one at the stack pointer is taken to be in use. A survey
 * is not kept if it may reach past the stack's top, because other memory can be replaced at any
 * time.
 */
static void survey_pages(const struct sampler *sampler, struct watched *watched, u32 tid,
			 struct stack_survey *survey)
{
	u32 pages = (u32)((survey->end - survey->start) / STACK_PAGE);

	survey->touched = pages_touched(sampler->collector->config->target->proc, (int)tid,
					survey->start, STACK_PAGE, pages);
	if (pages < FOREIGN_STACK_PAGES && survey->touched == (1ULL << pages) - 1) {
		watched->surveyed_tid = tid;
		watched->stack_start = survey->start;
		watched->stack_end = survey->end;
		watched->survey_expires = sampler->next_tick + SURVEY_LIFE_NS;
	}
	if (!survey->touched)
		survey->touched = 1ULL << (survey->sp - survey->start) / STACK_PAGE;
}

/* An iterator over one thread costs the same however many tasks the machine has. */
static int sample_thread(struct sampler *sampler, struct watched *watched, u32 tid)
{
	u32 only[4] = { tid }; /* a union bpf_iter_link_info; older headers lack its `task` */
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = (void *)only,
		    .link_info_len = sizeof(only));
	struct bpf_link *link =
		bpf_program__attach_iter(sampler->core->object->progs.profile_off_cpu, &options);
	struct stack_survey *survey = &sampler->core->object->bss->profile_survey;
	int result = link ? 0 : -errno;

	*survey = (struct stack_survey){ 0 };
	if (sampler->next_tick < watched->survey_expires && watched->surveyed_tid == tid)
		*survey = (struct stack_survey){ .start = watched->stack_start,
						 .end = watched->stack_end,
						 .touched = ~0ULL };
	if (!result)
		result = core_iterate(link);
	if (!result && survey->off_cpu) {
		survey_pages(sampler, watched, tid, survey);
		result = core_iterate(link);
	}
	bpf_link__destroy(link);
	return result ? result : read_samples(sampler);
}

/* Ends the slot's held sample if its thread has run since. */
static int release_if_resumed(struct sampler *sampler, u32 slot)
{
	struct profile_thread *thread = &sampler->threads[slot];
	struct watched *watched = &sampler->watched[slot];
	u64 resumed = READ_ACQUIRE(thread->resumed), waited_ns = thread->waited_ns;

	if (!resumed || !watched->held)
		return 0;
	watched->held = false;
	__atomic_store_n(&thread->resumed, 0, __ATOMIC_RELEASE);
	return count_loss(sampler, samples_release(sampler->ledger, &watched->sample, resumed,
						   waited_ns, sampler->tick_ns));
}

/* Samples the slot's thread if it needs it, and if *@copies allows one more. */
static int visit(struct sampler *sampler, u32 slot, u64 *copies)
{
	const struct core *core = sampler->core;
	const struct core_thread *thread = &core->threads[slot];
	struct watched *watched = &sampler->watched[slot];
	u64 off_cpu = off_cpu_stretch(thread);
	int result = release_if_resumed(sampler, slot);

	if (watched->put_off && watched->put_off != off_cpu)
		lose(sampler, 1);
	watched->put_off = 0;
	if (watched->held ||
	    (!core_slot_in_use(core, TABLE_THREADS, slot) && !sampler->threads[slot].resumed)) {
		sampler->due[slot / 64] &= ~(1ULL << slot % 64);
		return result;
	}
	if (result || !off_cpu || !thread->tid ||
	    core->processes[thread->process].window.until != WINDOW_OPEN)
		return result;
	if (!*copies) {
		watched->put_off = off_cpu;
		return 0;
	}
	if (!--*copies)
		sampler->first_word = slot / 64 + 1;
	return sample_thread(sampler, watched, thread->tid);
}

/* Visits each thread that has run since its last sample. The others cost nothing. */
static int tick(struct sampler *sampler, u64 copies)
{
	u32 words = sampler->slots / 64, first = sampler->first_word;
	int result = 0;

	for (u32 i = 0; !result && i < words; i++) {
		u32 word = (first + i) % words;

		if (READ_ACQUIRE(sampler->marks[word]))
			sampler->due[word] |=
				__atomic_exchange_n(&sampler->marks[word], 0, __ATOMIC_ACQUIRE);
		for (u64 bits = sampler->due[word]; !result && bits; bits &= bits - 1)
			result = visit(sampler, word * 64 + (u32)__builtin_ctzll(bits), &copies);
	}
	return result;
}

static int begin_round(struct sampler *sampler, u64 now)
{
	cadence_next_round(&sampler->cadence);
	sampler->next_round = now + sampler->cadence.round_ns;
	return timers_set_period(&sampler->timers, sampler->cadence.timer_ns);
}

int sampler_poll(void *self, u64 *due_in_ns)
{
	struct sampler *sampler = self;
	u64 now = timers_now(&sampler->timers), tick_ns = sampler->cadence.tick_ns;
	u64 *dozes = &sampler->core->state->sampler_dozes;
	int result = 0;

	if (sampler->quiet_ticks >= QUIET_TICKS && !READ_ACQUIRE(*dozes)) {
		sampler->quiet_ticks = 0;
		sampler->next_tick = (now / tick_ns + 1) * tick_ns;
	}
	/* Threads come first, since reading a large program's symbols can take a while. */
	if (now >= sampler->next_tick) {
		bool quiet;

		sampler->quiet_ticks++;
		result = tick(sampler, MOST_COPIES_PER_S * tick_ns / NS_PER_S);
		quiet = sampler->quiet_ticks >= QUIET_TICKS;
		if (quiet != READ_ACQUIRE(*dozes))
			__atomic_store_n(dozes, quiet, __ATOMIC_RELEASE);
		sampler->next_tick = (now / tick_ns + (quiet ? DOZING_TICKS : 1)) * tick_ns;
		/*
		 * Only a tick begins a round: procstat's other wake-ups follow the target's work.
		 */
		if (!result && now >= sampler->next_round)
			result = begin_round(sampler, now);
	}
	if (!result)
		result = read_samples(sampler);
	if (!result)
		result = timers_advance(&sampler->timers, now);
	if (!result)
		result = goroutines_poll(&sampler->goroutines, sampler->core->runtimes,
					 &sampler->unwinder, now);
	if (!result)
		result = spaces_sweep(&sampler->unwinder.spaces);
	*due_in_ns = min_u64(sat_sub(sampler->next_tick, timers_now(&sampler->timers)) + 1,
			     LONGEST_REST_NS);
	return result;
}

static int make_room(struct sampler *sampler)
{
	struct vec in_use = { 0 };
	int result = 0;

	for (u32 slot = 0; !result && slot < sampler->slots; slot++)
		if (sampler->watched[slot].held)
			result = vec_push(&in_use, &sampler->watched[slot].sample.stack);
	unwinder_forget_names(&sampler->unwinder);
	if (!result)
		result = profile_thin(sampler->ledger, &in_use);
	vec_clear(&in_use, NULL);
	return result;
}

int sampler_settle(void *self, u64 time, bool last)
{
	struct sampler *sampler = self;
	int result = read_samples(sampler);

	/* Copying goes on without a limit, so that a short run shows every thread that is hung. */
	if (!result && last)
		result = tick(sampler, ~0ULL);
	for (u32 slot = 0; !result && slot < sampler->slots; slot++) {
		struct watched *watched = &sampler->watched[slot];

		if (watched->held)
			result = release_if_resumed(sampler, slot);
		if (result || !watched->held)
			continue;
		result = count_loss(sampler, samples_extend(sampler->ledger, &watched->sample, time,
							    sampler->tick_ns));
		/* A thread that ends outside the target is not seen to run. */
		if (!core_slot_in_use(sampler->core, TABLE_THREADS, slot) &&
		    !READ_ACQUIRE(sampler->threads[slot].resumed)) {
			watched->held = false;
			__atomic_store_n(&sampler->threads[slot].held, 0, __ATOMIC_RELAXED);
		}
	}
	if (!result && !last && profile_is_crowded(sampler->ledger))
		result = make_room(sampler);
	return result || last ? result : timers_follow_cpus(&sampler->timers);
}

int sampler_check_kernel(const struct btf *kernel, int proc, struct error *error)
{
	if (feature_field(kernel, "bpf_iter_seq_task_common", "pid"))
		return hazards_check_kernel(proc, error);
	return error_set(error, -ENOTSUP, "use Linux 6.1 or later, or leave that out",
			 "--profile needs a BPF iterator over one thread, which this kernel lacks");
}

static int allocate(struct sampler *sampler)
{
	struct core *core = sampler->core;
	int result = unwinder_init(&sampler->unwinder, &sampler->ledger->stacks,
				   &core->runtimes->reader);

	sampler->threads = core_map_array(core, core->object->maps.profile_threads, &result);
	sampler->marks = core_map_array(core, core->object->maps.profile_marks, &result);
	sampler->due = calloc(sampler->slots / 64, sizeof(*sampler->due));
	sampler->watched = calloc(sampler->slots, sizeof(*sampler->watched));
	sampler->ring = ring_buffer__new(bpf_map__fd(core->object->maps.profile_samples), on_sample,
					 sampler, NULL);
	return result || (sampler->due && sampler->watched && sampler->ring) ? result : -ENOMEM;
}

/*
 * Debian and Ubuntu add higher levels of perf_event_paranoid, at which CAP_PERFMON does not count.
 */
static int explain_timers(int proc, int code, struct error *error)
{
	char level[16] = "";

	file_read(proc, level, sizeof(level), "sys/kernel/perf_event_paranoid");
	if (code == -EACCES && strtol(level, NULL, 10) > MAINLINE_PARANOID &&
	    !machine_has_capability(CAP_SYS_ADMIN))
		return error_set(
			error, code, "run it as root, or lower that setting to 2",
			"--profile needs CAP_SYS_ADMIN while kernel.perf_event_paranoid is %ld",
			strtol(level, NULL, 10));
	return error_set(error, code,
			 code == -EMFILE ? "raise the limit on open files" :
					   "allow perf_event_open(2), or leave that out",
			 "--profile cannot start a timer on each CPU: %s", strerror(-code));
}

int sampler_open(const struct collector *collector, void **opened, struct error *error)
{
	u64 period_ns = NS_PER_S / config_rate(collector->config);
	struct sampler *sampler = calloc(1, sizeof(*sampler));
	int result;

	*opened = sampler;
	if (!sampler)
		return error_no_memory(error);
	*sampler = (struct sampler){
		.collector = collector,
		.core = collector->core,
		.ledger = collector->results->ledger,
		.timers = { collector->core, &sampler->unwinder.spaces },
		.slots = collector->core->regions[TABLE_THREADS].size,
		.tick_ns = period_ns,
	};
	cadence_init(&sampler->cadence, period_ns, (u32)sysconf(_SC_NPROCESSORS_ONLN),
		     clock_ns(CLOCK_REALTIME));
	sampler->timers.period_ns = sampler->cadence.timer_ns;
	if (allocate(sampler))
		return error_no_memory(error);
	result = timers_follow_cpus(&sampler->timers);
	return result ? explain_timers(collector->config->target->proc, result, error) : 0;
}

void sampler_close(void *self)
{
	struct sampler *sampler = self;

	timers_stop(&sampler->timers);
	ring_buffer__free(sampler->ring);
	unwinder_release(&sampler->unwinder);
	free(sampler->due);
	free(sampler->watched);
	free(sampler);
}
