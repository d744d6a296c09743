// SPDX-License-Identifier: MIT
/* funcs MODE...: calls functions a known number of times, for a known time. */
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/wait.h>

#include "sandbox.h"

/* Kept whole, and called as written. */
#ifdef __clang__
#define PROBED __attribute__((noinline))
#else
#define PROBED __attribute__((noipa))
#endif

static jmp_buf escape;
static volatile long sink;

PROBED void work_sometimes_slow(int turn)
{
	if (turn % 50 == 7)
		usleep(50000);
	else
		spin_until(now() + 3 * MS);
	sink++;
}

static void slow_tail(void)
{
	for (int turn = 0; turn < 100; turn++) {
		long long began = now();

		work_sometimes_slow(turn);
		printf("turn%d %lld\n", turn, now() - began);
	}
}

PROBED void work_inner(void)
{
	usleep(3000);
	sink++;
}

PROBED void work_outer(long long *inner_ns)
{
	spin_until(now() + 2 * MS);
	*inner_ns -= now();
	for (int i = 0; i < 3; i++)
		work_inner();
	*inner_ns += now();
}

static void *call_outer(void *context)
{
	long long *sums = context;

	sums[0] = -now();
	for (int i = 0; i < 20; i++)
		work_outer(&sums[1]);
	sums[0] += now();
	return NULL;
}

static void nested(void)
{
	long long sums[2][2] = { 0 };
	pthread_t other;

	require(!pthread_create(&other, NULL, call_outer, sums[0]), "pthread_create");
	call_outer(sums[1]);
	pthread_join(other, NULL);
	printf("outer_ns %lld\ninner_ns %lld\n", sums[0][0] + sums[1][0], sums[0][1] + sums[1][1]);
}

PROBED void work_recursive(int depth) // NOLINT(misc-no-recursion)
{
	if (depth > 1)
		work_recursive(depth - 1);
	sink++;
}

static void recurse(void)
{
	work_recursive(100);
}

/* An odd turn leaves it after a long time, which no call that returns may be given. */
PROBED void work_leaper(int turn)
{
	if (turn % 2) {
		usleep(20000);
		longjmp(escape, 1);
	}
	sink++;
}

PROBED void work_catcher(int turn)
{
	if (!setjmp(escape))
		work_leaper(turn);
}

static void leap(void)
{
	for (int turn = 0; turn < 20; turn++)
		work_catcher(turn);
}

PROBED long work_callee(long n)
{
	return sink += n;
}

/* At -O2 these end in a jump, an indirect jump, and a switch's table. */
PROBED long work_tail_call(long n)
{
	return work_callee(n + 1);
}

PROBED long work_indirect(long (*to)(long), long n)
{
	return to(n);
}

PROBED long work_switch(long n)
{
	switch (n % 6) {
	case 0:
		return sink + 1;
	case 1:
		return sink * 7;
	case 2:
		return sink ^ n;
	case 3:
		return sink / 3;
	case 4:
		return sink << 2;
	default:
		return sink - n;
	}
}

/* Its time is all in a function that it reaches by two tail calls, and that others call too. */
PROBED static void unnamed_last(long nap_us)
{
	if (nap_us < 0)
		longjmp(escape, 1);
	usleep((useconds_t)nap_us);
	sink++;
}

PROBED static void unnamed_middle(long nap_us)
{
	unnamed_last(nap_us);
}

PROBED void work_wrapper(long nap_us)
{
	sink++;
	unnamed_middle(nap_us);
}

static void wrap(void)
{
	for (int turn = 0; turn < 5; turn++) {
		work_wrapper(10000);
		if (!setjmp(escape))
			work_wrapper(-1);
		unnamed_middle(0);
	}
	sink++;
}

/* Its time is all in another file's function, which it jumps to. */
PROBED int work_nap(useconds_t us)
{
	return usleep(us);
}

PROBED int work_nap_wrapper(useconds_t us)
{
	sink++;
	return work_nap(us);
}

/* Two calls stand side by side, one is sometimes jumped over, and one goes through a pointer. */
static void naps(void)
{
	int (*volatile pointer)(useconds_t) = work_nap;
	volatile int first = 0;

	for (int turn = 0; turn < 4; turn++) {
		work_nap(5000);
		work_nap_wrapper(5000);
		if (turn == first)
			work_nap(5000);
		sink++;
	}
	pointer(0);
	sink++;
}

PROBED void work_recover(void)
{
	sink++;
}

/* It has no probes, and puts work_recover() deeper on the stack than work_leaper() was. */
PROBED static void unnamed_handler(void)
{
	work_recover();
	sink++;
}

PROBED void work_retry(void)
{
	if (setjmp(escape))
		unnamed_handler();
	else
		work_leaper(1);
}

PROBED void work_tiny(void)
{
	sink++;
}

PROBED void work_many_tiny(void)
{
	for (int turn = 0; turn < 3000; turn++)
		work_tiny();
	sink++;
}

PROBED void work_hot_spot(void)
{
	long long end = now_on(CLOCK_THREAD_CPUTIME_ID) + 2 * MS;

	while (now_on(CLOCK_THREAD_CPUTIME_ID) < end)
		;
}

static void distort(void)
{
	long long began = now_on(CLOCK_THREAD_CPUTIME_ID);

	work_many_tiny();
	printf("tiny_ns %lld\n", now_on(CLOCK_THREAD_CPUTIME_ID) - began);
	work_hot_spot();
}

PROBED void work_empty(void)
{
}

void work_alias(void) __attribute__((alias("work_empty")));

PROBED void work_never(void)
{
	sink = 0;
}

/* As Rust mangles demo::parse, in both of its schemes. */
PROBED void rust_legacy(void) __asm__("_ZN4demo5parse17h0123456789abcdefE");
PROBED void rust_v0(void) __asm__("_RNvCs1234_4demo4emit");

void rust_legacy(void)
{
	sink += 2;
}

void rust_v0(void)
{
	sink += 3;
}

/*
 * The first leaves by a conditional jump for an odd argument. The second has data in its code, and
 * the third loops to its first instruction.
 */
#ifdef __x86_64__
__asm__(".text\n"
	".type work_maybe_tail, @function\n"
	"work_maybe_tail: test $1, %dil; jnz work_callee; ret\n"
	".size work_maybe_tail, . - work_maybe_tail\n"
	".type work_with_data, @function\n"
	"work_with_data: jmp 1f; .byte 0xb8; 1: xor %eax, %eax; nop; nop; ret\n"
	".size work_with_data, . - work_with_data\n"
	".type work_countdown, @function\n"
	"work_countdown: dec %rdi; jg work_countdown; ret\n"
	".size work_countdown, . - work_countdown\n");
#else
__asm__(".text\n"
	".balign 4\n"
	".type work_maybe_tail, %function\n"
	"work_maybe_tail: tst x0, #1; b.ne work_callee; ret\n"
	".size work_maybe_tail, . - work_maybe_tail\n"
	".type work_with_data, %function\n"
	"work_with_data: adr x0, 1f; ldr w0, [x0]; ret; 1: .word 0xd65f03c0\n"
	".size work_with_data, . - work_with_data\n"
	".type work_countdown, %function\n"
	"work_countdown: sub x0, x0, #1; cbnz x0, work_countdown; ret\n"
	".size work_countdown, . - work_countdown\n");
#endif
void work_maybe_tail(long n), work_with_data(void), work_countdown(long n);

static void shapes(void)
{
	for (long n = 0; n < 60; n++) {
		work_tail_call(n);
		work_indirect(work_callee, n);
		work_switch(n);
		work_empty();
		rust_legacy();
		rust_v0();
		work_maybe_tail(n);
		work_with_data();
		work_countdown(3);
	}
}

static void late_workers(void)
{
	for (int worker = 0; worker < 3; worker++) {
		if (!fork()) {
			shapes();
			_exit(0);
		}
		wait(NULL);
	}
}

static void writes(void)
{
	int fd = open("/dev/null", O_WRONLY);

	for (int i = 0; i < 500; i++)
		require(pwrite(fd, "x", 1, 0) == 1, "pwrite");
}

static void *sleep_long(void *barrier)
{
	pthread_barrier_wait(barrier);
	usleep(500000);
	return NULL;
}

/* More threads sleep at once than a kretprobe has room for on a small machine. */
static void sleepers(void)
{
	pthread_barrier_t barrier;
	pthread_t threads[40];

	pthread_barrier_init(&barrier, NULL, 40);
	for (int i = 0; i < 40; i++)
		require(!pthread_create(&threads[i], NULL, sleep_long, &barrier), "pthread_create");
	for (int i = 0; i < 40; i++)
		pthread_join(threads[i], NULL);
}

/* As a filter would that was written before x86-64 had the call uretprobe, number 335. */
static void sandbox(void)
{
	filter_call(335, SECCOMP_RET_KILL_PROCESS);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "slow-tail", slow_tail }, { "nested", nested },
		{ "recurse", recurse },	    { "leap", leap },
		{ "shapes", shapes },	    { "late", late_workers },
		{ "writes", writes },	    { "wrap", wrap },
		{ "sandbox", sandbox },	    { "naps", naps },
		{ "sleepers", sleepers },   { "retry", work_retry },
		{ "distort", distort },	    { 0 },
	};

	say_and_wait("ready");
	for (int i = 1; i < argc; i++)
		mode_named(modes, argv[i])();
	say_and_wait("done");
	return 0;
}
