// SPDX-License-Identifier: MIT
#include "stats/runtime_sums.h"

#include "util/text.h"

const char *runtime_name(enum runtime_kind kind)
{
	static const char *const names[RUNTIME_KINDS] = {
		[RUNTIME_PYTHON] = "python", [RUNTIME_POSTGRES] = "postgresql",
		[RUNTIME_JAVA] = "java",     [RUNTIME_GO] = "go",
		[RUNTIME_NODE] = "node",
	};

	return names[kind];
}

enum runtime_kind runtime_named(const char *name)
{
	enum runtime_kind kind = RUNTIME_KINDS - 1;

	while (kind && !text_same(name, runtime_name(kind)))
		kind--;
	return kind;
}

const char *runtime_lock_name(enum runtime_lock lock)
{
	static const char *const names[RUNTIME_LOCKS] = {
		[RUNTIME_LOCK_GIL] = "[GIL]",
		[RUNTIME_LOCK_HEAVYWEIGHT] = "[PostgreSQL Lock]",
		[RUNTIME_LOCK_LIGHTWEIGHT] = "[PostgreSQL LWLock]",
		[RUNTIME_LOCK_MONITOR] = "[Java monitor]",
		[RUNTIME_LOCK_CONCURRENT] = "[Java Lock]",
	};

	return names[lock];
}

enum runtime_lock runtime_lock_named(const char *wchan)
{
	enum runtime_lock lock = RUNTIME_LOCKS - 1;

	while (lock && !text_same(wchan, runtime_lock_name(lock)))
		lock--;
	return lock;
}

const char *goroutine_wait_name(enum goroutine_wait wait)
{
	static const char *const names[GOROUTINE_WAITS] = {
		[GOROUTINE_ON_MUTEX] = "mutex",		[GOROUTINE_ON_POOL] = "pool",
		[GOROUTINE_ON_CHANNEL] = "channel",	[GOROUTINE_ON_SELECT] = "select",
		[GOROUTINE_ON_CONDITION] = "condition", [GOROUTINE_ON_TIMER] = "timer",
	};

	return names[wait];
}
