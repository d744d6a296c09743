// SPDX-License-Identifier: MIT
/* Usage: tricky MODE MS */
#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#include "tests/workloads/workload.h"

#define OWN_FRAME __attribute__((noinline))
#define COROUTINE_STACK (64UL << 10)
#define FRAME_NS (5 * MS)

static long long run_ns;
static volatile long sink;

OWN_FRAME void nap(void)
{
	usleep((useconds_t)(run_ns / 1000));
}

OWN_FRAME void outer(void)
{
	nap();
}

/* Sleeps on a stack of its own, and says how many of the pages above that are then in memory. */
OWN_FRAME void coroutine(void)
{
	char *memory = mmap(NULL, 2 * COROUTINE_STACK, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	unsigned char resident[COROUTINE_STACK / 4096] = { 0 };
	ucontext_t caller, callee;
	volatile int pages = 0;

	madvise(memory, 2 * COROUTINE_STACK, MADV_NOHUGEPAGE);
	getcontext(&callee);
	callee.uc_stack = (stack_t){ .ss_sp = memory, .ss_size = COROUTINE_STACK };
	callee.uc_link = &caller;
	makecontext(&callee, outer, 0);
	swapcontext(&caller, &callee);
	require(!mincore(memory + COROUTINE_STACK, COROUTINE_STACK, resident), "mincore");
	for (size_t i = 0; i < sizeof(resident); i++)
		pages += resident[i] & 1;
	printf("resident %d\n", pages);
}

OWN_FRAME void first_half(long long end)
{
	spin_until(end);
}

OWN_FRAME void second_half(long long end)
{
	spin_until(end);
}

/* Keeps to 200 frames a second by the clock, until it has had @run_ns of CPU time. */
OWN_FRAME void frames(void)
{
	for (long long end = now_on(CLOCK_THREAD_CPUTIME_ID) + run_ns;
	     now_on(CLOCK_THREAD_CPUTIME_ID) < end;) {
		long long start = now() / FRAME_NS * FRAME_NS;

		first_half(start + FRAME_NS / 2);
		second_half(start + FRAME_NS);
	}
}

#ifndef STATICALLY_LINKED
/* One jump, which the linker points at the PLT's stub for labs(). */
extern const char jump_to_stub[];
#ifdef __x86_64__
__asm__(".pushsection .text; jump_to_stub: jmp labs@PLT; .popsection");
#else
__asm__(".pushsection .text; .balign 4; jump_to_stub: b labs; .popsection");
#endif

static const char *stub_address(void)
{
	int word;

#ifdef __x86_64__
	memcpy(&word, jump_to_stub + 1, sizeof(word));
	return jump_to_stub + 5 + word;
#else
	memcpy(&word, jump_to_stub, sizeof(word));
	return jump_to_stub + (int)((unsigned int)word << 6) / 16;
#endif
}

static sigjmp_buf way_out;

static void leave_stub(int signal)
{
	siglongjmp(way_out, 1);
}

/* Points a stub's GOT slot at the stub itself, and spins there for @run_ns of CPU time. */
OWN_FRAME void stub(void)
{
	extern const void *_DYNAMIC[]; // NOLINT(bugprone-reserved-identifier)
	const void *real = dlsym(RTLD_DEFAULT, "labs"), **volatile slot = _DYNAMIC;
	uintptr_t page = (uintptr_t)getpagesize();

	sink = labs(sink);
	while (*slot != real) /* the GOT follows the dynamic section */
		slot++;
	require(!mprotect((void *)((uintptr_t)slot / page * page), page, PROT_READ | PROT_WRITE),
		"mprotect");
	*slot = stub_address();
	signal(SIGVTALRM, leave_stub);
	setitimer(ITIMER_VIRTUAL,
		  &(struct itimerval){ .it_value = { run_ns / 1000 / MS, run_ns / 1000 % MS } },
		  NULL);
	if (!sigsetjmp(way_out, 1))
		sink = labs(sink);
}

static inline __attribute__((always_inline)) void use_plugin(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	require(library != NULL, path);
	((void (*)(void))dlsym(library, "run"))();
	dlclose(library);
}

OWN_FRAME void use_red(void)
{
	use_plugin("./libplugin-red.so");
}

OWN_FRAME void use_tan(void)
{
	use_plugin("./libplugin-tan.so");
}

/* Each library is loaded at the address that the other has just left. The second one stays. */
OWN_FRAME void plugins(void)
{
	for (long long end = now_on(CLOCK_THREAD_CPUTIME_ID) + run_ns;
	     now_on(CLOCK_THREAD_CPUTIME_ID) < end;) {
		use_red();
		use_tan();
	}
	dlopen("./libplugin-tan.so", RTLD_NOW);
}
#endif

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "nap", outer },
		{ "coroutine", coroutine },
		{ "frames", frames },
#ifndef STATICALLY_LINKED
		{ "stub", stub },
		{ "plugins", plugins },
#endif
		{ 0 },
	};
	void (*work)(void) = mode_named(modes, argc > 2 ? argv[1] : "");

	run_ns = number(argv[2]) * MS;
	say_and_wait("ready");
	work();
	say_and_wait("done");
	return 0;
}
