// SPDX-License-Identifier: MIT
#include "tests/unit/races/explorer.h"

#include <stdbool.h>
#include <string.h>
#include <ucontext.h>

#include "tests/unit/unit.h"

#define MAX_CHOICES 4096
#define MAX_SHARED (16 << 10)
#define NOBODY MAX_ACTORS

static const struct race *race;
static ucontext_t contexts[MAX_ACTORS + 1];
static bool alive[MAX_ACTORS];
static unsigned int running = NOBODY;
static int preemptions;

/* A run repeats the first `planned` choices of the run before it, and then takes each first option.
 */
static struct {
	unsigned int taken, options;
} choices[MAX_CHOICES];
static size_t made, planned;

/*
 * Which actors have read and written each four bytes of shared memory, in any run so far. The order
 * of two accesses matters only if they are to one place, by two actors, and one is a write.
 */
static struct uses {
	unsigned char readers, writers;
} uses[2][MAX_SHARED / 4];
static bool learned; /* `uses` has grown in this run, which may thus have missed a choice */

static unsigned int choose(unsigned int options)
{
	if (options == 1)
		return 0;
	assert_true(made < MAX_CHOICES);
	if (made >= planned)
		choices[made].taken = 0;
	choices[made].options = options;
	return choices[made++].taken;
}

/* Plans the next run, depth first. False if there is none. */
static bool plan_next_run(void)
{
	planned = 0;
	if (learned)
		return true;
	for (planned = made; planned; planned--)
		if (++choices[planned - 1].taken < choices[planned - 1].options)
			return true;
	return false;
}

/* Lets another actor run. With @optional, the running one is among the options. */
static void pass_turn(bool optional)
{
	unsigned int options[MAX_ACTORS + 1], count = 0, from = running;

	if (optional)
		options[count++] = from;
	for (unsigned int actor = 0; actor < MAX_ACTORS; actor++)
		if (alive[actor] && actor != from)
			options[count++] = actor;
	if (!count)
		options[count++] = from != NOBODY && alive[from] ? from : NOBODY;
	running = options[choose(count)];
	if (running == from)
		return;
	preemptions += optional;
	swapcontext(&contexts[from], &contexts[running]);
}

static void run_actor(void)
{
	race->actors[running]();
	alive[running] = false;
	pass_turn(false);
}

static void start_actor(int actor)
{
	static char stacks[MAX_ACTORS][64 << 10];

	getcontext(&contexts[actor]);
	contexts[actor].uc_stack = (stack_t){ .ss_sp = stacks[actor], .ss_size = sizeof(*stacks) };
	makecontext(&contexts[actor], run_actor, 0);
	alive[actor] = true;
}

void explore(const struct race *wanted)
{
	race = wanted;
	planned = 0;
	memset(uses, 0, sizeof(uses));
	do {
		race->prepare();
		for (int actor = 0; actor < MAX_ACTORS && race->actors[actor]; actor++)
			start_actor(actor);
		made = preemptions = 0;
		learned = false;
		pass_turn(false);
		race->check();
	} while (plan_next_run());
}

unsigned int current_actor(void)
{
	return running % NOBODY;
}

void actor_sleep(void)
{
	if (running != NOBODY)
		pass_turn(false);
}

/* Notes the running actor's use of one place. Returns whether another actor's use conflicts. */
static bool note_use(struct uses *place, bool write)
{
	unsigned char self = 1U << running, *users = write ? &place->writers : &place->readers;

	learned |= !(*users & self);
	*users |= self;
	return (place->writers | (write ? place->readers : 0)) & ~self;
}

static void before_access(const void *address, size_t size, bool write)
{
	bool conflicts = false;

	for (size_t area = 0; running != NOBODY && area < 2; area++) {
		size_t offset = (uintptr_t)address - (uintptr_t)race->shared[area].start;

		if (offset >= race->shared[area].size)
			continue;
		assert_true(offset + size <= MAX_SHARED);
		for (size_t word = offset / 4; word * 4 < offset + size; word++)
			conflicts |= note_use(&uses[area][word], write);
	}
	if (conflicts && preemptions < race->preemptions)
		pass_turn(true);
}

/* What the compilers call. Only one actor runs at a time, so plain operations are atomic. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */

#define IGNORED(name)            \
	void __tsan_##name(void) \
	{                        \
	}

#define PLAIN(name, bytes, write)                       \
	void __tsan_##name(void *address, size_t range) \
	{                                               \
		before_access(address, bytes, write);   \
	}

#define PLAIN_OF(suffix, bytes) PLAIN(read##suffix, bytes, false) PLAIN(write##suffix, bytes, true)

#define UPDATE(bits, name, result)                                                            \
	uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *at, uint##bits##_t value, \
						    uint##bits##_t other)                     \
	{                                                                                     \
		uint##bits##_t was;                                                           \
                                                                                              \
		before_access(at, sizeof(*at), strcmp(#name, "load") != 0);                   \
		was = *at;                                                                    \
		*at = result;                                                                 \
		return was;                                                                   \
	}

/* clang uses the first form of compare-and-swap, and gcc the second. */
#define ATOMICS_OF(bits)                                                                   \
	UPDATE(bits, load, was)                                                            \
	UPDATE(bits, store, value)                                                         \
	UPDATE(bits, exchange, value)                                                      \
	UPDATE(bits, fetch_add, was + value)                                               \
	UPDATE(bits, fetch_sub, was - value)                                               \
	UPDATE(bits, fetch_and, was &value)                                                \
	UPDATE(bits, compare_exchange_val, was == value ? other : was)                     \
	bool __tsan_atomic##bits##_compare_exchange_strong(                                \
		uint##bits##_t *at, uint##bits##_t *expected, uint##bits##_t value)        \
	{                                                                                  \
		uint##bits##_t wanted = *expected;                                         \
                                                                                           \
		*expected = __tsan_atomic##bits##_compare_exchange_val(at, wanted, value); \
		return *expected == wanted;                                                \
	}

/* clang-format off */
IGNORED(init) IGNORED(func_entry) IGNORED(func_exit) IGNORED(atomic_thread_fence)
PLAIN_OF(1, 1) PLAIN_OF(2, 2) PLAIN_OF(4, 4) PLAIN_OF(8, 8) PLAIN_OF(16, 16) PLAIN_OF(_range, range)
ATOMICS_OF(32) ATOMICS_OF(64)
/* NOLINTEND(bugprone-macro-parentheses) */
