// SPDX-License-Identifier: MIT
#include "runtimes/go.h"

#include <unistd.h>

#include "util/duration.h"
#include "util/text.h"

#define LARGEST_BSS (8 << 20) /* that is searched */
#define SEARCH_BLOCKS 8192
#define SEARCH_REST_NS (10 * NS_PER_S)
#define FIRST_GOROUTINES 3 /* the runtime starts more than these before main() */
#define MOST_GOROUTINES (1 << 26)

/* A g's status is two words after stktopsp, which is here, or in Go 1.23 and 1.24 a word later. */
#define TOP_SP_AT 128
#define TOP_SP_BELOW 64 /* the top of the stack, at most */
#define STATUS_MASK 0xff
#define STATUS_RUNNABLE 1

struct slice {
	u64 items;
	u64 length;
	u64 room;
};

struct go {
	u64 all; /* the address of runtime.allgs, or 0 */
	u64 next_search;
};

/* A 32-bit program never gets here, because its file is not of this machine's architecture. */
static bool go_open(struct runtime *runtime)
{
	/* BPF may read the first page of .bss, which exec wrote. The main g can be there. */
	runtime->address = runtime_symbol(runtime, 0);
	runtime->layout.state_size = (u32)getpagesize();
	runtime->layout.label.known = true;
	return true;
}

static bool is_goroutine(const struct runtime *runtime, u64 g)
{
	return g && runtime_word(runtime, g + GO_SAVED_G) == g &&
	       runtime_word(runtime, g + GO_STACK_LOW) <= runtime_word(runtime, g + GO_STACK_HIGH);
}

static bool read_list(const struct runtime *runtime, u64 address, struct slice *list)
{
	if (!runtime_read(runtime, address, list, sizeof(*list)) || list->items % sizeof(u64) ||
	    list->length < FIRST_GOROUTINES || list->length > list->room ||
	    list->room > MOST_GOROUTINES)
		return false;
	for (u64 i = 0; i < FIRST_GOROUTINES; i++)
		if (!is_goroutine(runtime, runtime_word(runtime, list->items + i * sizeof(u64))))
			return false;
	return true;
}

/* A stripped program has no symbol for runtime.allgs, but it is the only slice of goroutines. */
static void find_list(struct runtime *runtime)
{
	const struct data_symbol *bss = &runtime->file.symbols[0];
	struct go *go = runtime->state;

	if (runtime->store->now < go->next_search)
		return;
	go->next_search = runtime->store->now + SEARCH_REST_NS;
	memory_allow(&runtime->store->memory, SEARCH_BLOCKS);
	for (u64 at = 0; !go->all && at < min_u64(bss->size, LARGEST_BSS); at += sizeof(u64))
		if (read_list(runtime, bss->address + at, &(struct slice){ 0 }))
			go->all = bss->address + at;
}

/* One that has been woken keeps the stack of its wait until it gets a thread. */
static bool is_runnable(const struct runtime *runtime, u64 g, u64 stack_top)
{
	u64 at = g + TOP_SP_AT;

	if (stack_top - runtime_word(runtime, at + sizeof(u64)) <= TOP_SP_BELOW)
		at += sizeof(u64);
	return (runtime_word(runtime, at + 2 * sizeof(u64)) & STATUS_MASK) == STATUS_RUNNABLE;
}

/* Returns false if it runs or could, has ended, or began to run while it was being read. */
static bool read_goroutine(const struct runtime *runtime, u64 g, struct goroutine *goroutine)
{
	u64 low = runtime_word(runtime, g + GO_SAVED_SP) - RECORD_BELOW_SP;
	u64 high = runtime_word(runtime, g + GO_STACK_HIGH);
	u64 frame = runtime_word(runtime, g + GO_SAVED_FP);

	if (runtime_word(runtime, g + GO_M) || !is_goroutine(runtime, g) ||
	    is_runnable(runtime, g, high))
		return false;
	if (frame < low || frame >= high)
		frame = runtime_word(runtime, g + GO_SAVED_FP + sizeof(u64));
	goroutine->calls[0] = runtime_word(runtime, g + GO_SAVED_PC);
	for (goroutine->count = 1; frame && goroutine->count < GOROUTINE_FRAMES;) {
		u64 back = runtime_word(runtime, frame + sizeof(u64));

		if (frame < low || frame >= high || back < runtime->file.code_start ||
		    back >= runtime->file.code_end)
			return false;
		goroutine->calls[goroutine->count++] = back;
		low = frame + FRAME_RECORD_SIZE;
		frame = runtime_word(runtime, frame);
	}
	return true;
}

int go_sample(struct runtime *runtime, u64 random,
	      int (*take)(void *context, const struct goroutine *goroutine, u64 weight),
	      void *context)
{
	const struct go *go = runtime->state;
	struct goroutine goroutine;
	struct slice list;
	u64 stride;
	int result = 0;

	if (!go->all)
		find_list(runtime);
	if (!go->all || !read_list(runtime, go->all, &list))
		return 0;
	stride = (list.length + GOROUTINES_AT_ONCE - 1) / GOROUTINES_AT_ONCE;
	for (u64 i = random % stride; !result && i < list.length; i += stride)
		if (read_goroutine(runtime, runtime_word(runtime, list.items + i * sizeof(u64)),
				   &goroutine))
			result = take(context, &goroutine, stride);
	return result;
}

/* The runtime numbers its reasons anew in each release, so the stack gives the reason. */
enum goroutine_wait go_wait_in(struct frames *frames)
{
	static const struct {
		enum goroutine_wait wait;
		const char *functions[5];
	} waits[] = {
		{ GOROUTINE_ON_MUTEX,
		  { "sync.(*Mutex).", "internal/sync.(*Mutex).", "sync.runtime_SemacquireMutex",
		    "sync.runtime_SemacquireRW" } },
		{ GOROUTINE_ON_CHANNEL, { "runtime.chanrecv", "runtime.chansend" } },
		{ GOROUTINE_ON_SELECT, { "runtime.selectgo" } },
		{ GOROUTINE_ON_CONDITION,
		  { "sync.runtime_notifyListWait", "sync.(*WaitGroup).Wait" } },
	};
	/* In these a select waits for the network, or for work. */
	static const char *const networking[] = { "net/http.(*persistConn).",
						  "database/sql.(*DB).connection", NULL };
	/* These wait for a connection in a select of their own. Deeper down, they are dialling. */
	static const char *const pools[] = { "database/sql.(*DB).conn",
					     "net/http.(*Transport).getConn", NULL };
	static const char *const sleeping[] = { "time.Sleep", NULL };

	if (!frames->count || strcmp(frames->of[0].name, "runtime.gopark") != 0 ||
	    frames_have(frames, networking))
		return GOROUTINE_IDLE;
	for (u32 i = 0; i < frames->count; i++)
		frames->marks.in_request |= text_ends(frames->of[i].name, ".ServeHTTP") ||
					    text_ends(frames->of[i].name, ").processUnaryRPC");
	if (frames->count > 2 && text_starts_any(frames->of[2].name, pools))
		return GOROUTINE_ON_POOL;
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		if (frames_have(frames, waits[i].functions))
			return waits[i].wait;
	return frames->marks.in_request && frames_have(frames, sleeping) ? GOROUTINE_ON_TIMER :
									   GOROUTINE_IDLE;
}

bool go_is_standard(const char *name)
{
	static const char packages[] =
		"archive bufio bytes cmp compress container context crypto database debug embed "
		"encoding errors expvar flag fmt go hash html image index internal io iter log maps "
		"math mime net os path plugin reflect regexp runtime slices sort strconv strings "
		"sync syscall testing text time unicode unique vendor weak";
	/* These have no package. Nor do cgo's functions, which are the program's own. */
	static const char *const helpers[] = {
		"aeshashbody",	 "cmpbody",   "countbody", "gcWriteBarrier", "indexbody",
		"indexbytebody", "memeqbody", "type:",	   "type..",	     NULL
	};
	size_t length = strcspn(name, "./");

	if (text_starts_any(name, helpers))
		return true;
	/* A module's path can begin with such a word too, as go.uber.org/zap does. */
	if (name[length] == '.' && name[length + strcspn(name + length, "/[")] == '/')
		return false;
	return name[length] && text_lists(packages, name, length);
}

/*
 * The captured frame that the walk comes to next. A function that leaves the goroutine's stack can
 * have no frame there. Its return address is then the top word, which the frame pointers pass over.
 */
static u32 next_captured(const struct runtime_walk *walk)
{
	static const char *const frameless[] = { "runtime.systemstack", "runtime.asmcgocall",
						 "runtime.morestack", NULL };
	const struct frames *frames = walk->frames;
	u32 next = walk->captured_used;

	if (!next && walk->captured_count && walk->captured[0].at == GO_TOP_WORD) {
		if (frames->count && text_starts_any(frames->of[frames->count - 1].name, frameless))
			return 0;
		next++;
	}
	for (u32 i = next; i < walk->captured_count; i++)
		if (walk->captured[i].at == walk->registers.of[REGISTER_FP])
			next = i;
	return next;
}

/* The frame pointer leads into the goroutine's stack, of which BPF has captured the calls. */
static bool go_leave_stack(struct runtime_walk *walk)
{
	u64 *registers = walk->registers.of;
	u32 next = next_captured(walk);

	if (next >= walk->captured_count)
		return false;
	/* C code can lose the frame pointer, and newer runtimes save that of their caller. */
	if (walk->captured[next].at != registers[REGISTER_FP] && !walk->captured_used &&
	    registers[REGISTER_FP] >= registers[REGISTER_SP] &&
	    stack_copy_read(walk->copy, registers[REGISTER_FP], &(u64){ 0 }))
		return false;
	walk->captured_used = next + 1;
	registers[REGISTER_PC] = walk->captured[next].value & ADDRESS_MASK;
	registers[REGISTER_FP] = walk->captured[next].check;
	registers[REGISTER_SP] = walk->captured[next].at + FRAME_RECORD_SIZE;
	return true;
}

static void go_revise(struct runtime *runtime, struct runtime_walk *walk)
{
	static const char *const collector[] = { "runtime.gcBgMarkWorker", "runtime.gcAssistAlloc",
						 "runtime.gcStart",	   "runtime.gcDrain",
						 "runtime.bgsweep",	   "runtime.sweepone",
						 "runtime.wbBufFlush",	   NULL };

	walk->frames->marks.gc = frames_have(walk->frames, collector);
	walk->frames->marks.in_request = false; /* a thread's request is not its goroutine's */
}

const struct runtime_ops go_ops = {
	.symbols = (const char *const[]){ ".bss", NULL },
	.state_size = sizeof(struct go),
	.open = go_open,
	.leave_stack = go_leave_stack,
	.revise = go_revise,
};
