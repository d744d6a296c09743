// SPDX-License-Identifier: MIT
#include "names/demangle.h"

#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/time.h>

#include "util/error.h"

#define LONGEST_MANGLED 2048 /* the demangler's time and stack grow fast with a name's length */
/*
 * A C++ name up to this length is demangled without a timer. Parts of a name can refer to earlier
 * parts, so past it the work can double with every few bytes. A Rust name always gets the timer,
 * because even a short one can ask for a loop of any length.
 */
#define HARMLESS_LENGTH 100
#define TIME_LIMIT_US 200000
#define MAX_TIMEOUTS 3

static struct {
	sigjmp_buf escape;
	int timeouts;
	size_t size;
	char text[DEMANGLED_SIZE];
} work;

static void append(const char *text, size_t size, void *unused)
{
	if (size >= sizeof(work.text) - work.size)
		siglongjmp(work.escape, 1);
	memcpy(work.text + work.size, text, size);
	work.size += size;
}

static void on_timeout(int signal)
{
	work.timeouts++;
	siglongjmp(work.escape, 1);
}

static void set_cpu_timer(long us)
{
	sigaction(SIGVTALRM,
		  &(struct sigaction){ .sa_handler = on_timeout, .sa_flags = SA_NODEFER }, NULL);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = us }, NULL);
}

/* Rust is tried first, because its legacy names are also valid C++ ones. */
static bool run_demanglers(const char *name, int options)
{
	work.size = 0;
	if (rust_demangle_callback(name, options, append, NULL))
		return true;
	work.size = 0;
	return cplus_demangle_v3_callback(name, options, append, NULL);
}

char *demangle(const char *name, int options)
{
	const size_t length = *name == '_' ? strlen(name) : 0;
	const volatile bool timed = length > HARMLESS_LENGTH || !strncmp(name, "_R", 2);
	volatile bool done = false;

	if (!length || length > LONGEST_MANGLED || (timed && work.timeouts >= MAX_TIMEOUTS))
		return NULL;
	if (!sigsetjmp(work.escape, 0)) {
		if (timed)
			set_cpu_timer(TIME_LIMIT_US);
		done = run_demanglers(name, options);
	}
	if (timed)
		set_cpu_timer(0);
	if (timed && work.timeouts == MAX_TIMEOUTS)
		notice("some names take too long to demangle; long names and Rust's now stay mangled");
	return done ? strndup(work.text, work.size) : NULL;
}
