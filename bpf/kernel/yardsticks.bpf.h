/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Times the yardsticks. */
#pragma once

#include "account/yardstick.h"
#include "bpf/kernel/state.bpf.h"

static __always_inline void add_to_yardstick(enum yardstick which, u64 ns, u64 times)
{
	if (!READ_ONCE(state.started))
		return;
	__sync_fetch_and_add(&state.yardsticks[which].ns, times * ns);
	__sync_fetch_and_add(&state.yardsticks[which].count, times);
}

/*
 * The time of 64 turns of 48 moves. No move waits for another, so they are limited only by this
 * thread's share of the core. With bpf_loop(), the calls would take most of the time.
 */
__noinline u64 time_moves(void)
{
	u64 began = bpf_ktime_get_ns();

	if (config.yardsticks)
		__asm__ volatile("r0 = 64\n"
				 "r5 = 0\n"
				 "1:\n"
				 ".rept 12\n"
				 "r1 = r5\n r2 = r5\n r3 = r5\n r4 = r5\n"
				 ".endr\n"
				 "r0 -= 1\n"
				 "if r0 != 0 goto 1b" ::
					 : "r0", "r1", "r2", "r3", "r4", "r5");
	return bpf_ktime_get_ns() - began;
}

/*
 * Times the loop if @cpu's open slice has passed a beat by @now. Returns the time after that, so
 * that the loop is no part of an interrupt's or the next task's time. The faster of two runs
 * counts, because the first finds cold caches, and either can be interrupted.
 */
static __always_inline u64 time_loop(const struct core_cpu *cpu, u64 now)
{
	u64 beats = config.yardsticks && cpu->task ? beats_between(slice_time(cpu->slice), now) : 0;
	u64 ns;

	if (likely(!beats))
		return now;
	ns = min_u64(time_moves(), time_moves());
	if (!loop_was_interrupted(&state.yardsticks[YARDSTICK_LOOP], ns))
		add_to_yardstick(YARDSTICK_LOOP, ns, beats);
	return bpf_ktime_get_ns();
}

/* Ends the hook for a switch at @now. A member last had @cpu at @used_at. */
static __always_inline void time_cold_hook(const struct core_cpu *cpu, u64 used_at, u64 now)
{
	if (config.yardsticks && unlikely((now - used_at) >> BEAT_SHIFT) && cpu->task)
		add_to_yardstick(YARDSTICK_COLD, min_u64(bpf_ktime_get_ns() - now, MOST_COLD_NS),
				 1);
}
