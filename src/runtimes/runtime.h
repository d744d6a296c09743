/* SPDX-License-Identifier: MIT */
/*
 * The interface of a runtime, such as CPython or HotSpot. Each only reads its process. Every walk
 * is bounded, and a name is taken only from an object that has proved to be of the right type.
 */
#pragma once

#include "runtimes/frames.h"
#include "runtimes/memory.h"
#include "runtimes/registers.h"

#define MAX_RUNTIME_SYMBOLS 26

/* The file that has a process's runtime. The addresses are those in the process. */
struct runtime_file {
	enum runtime_kind kind;
	char name[64];
	u64 code_start;
	u64 code_end;
	struct data_symbol {
		u64 address; /* 0 if the file lacks it */
		u64 size;
	} symbols[MAX_RUNTIME_SYMBOLS]; /* in the order of the runtime's list */
};

/* What all of a run's runtimes share. */
struct runtime_store {
	struct memory memory;
	struct map memos;
	size_t memo_bytes;
	u64 memos_began;
	u64 serials;
	u64 now; /* on CLOCK_MONOTONIC */
};

/* The runtime of one process. */
struct runtime {
	const struct runtime_ops *ops;
	struct runtime_store *store;
	u64 serial;
	int pid;
	struct runtime_file file;
	struct runtime_layout layout;
	u64 address; /* as in struct runtime_hint */
	void *state;
};

/* A sample's stack, at the frame that is to be unwound next. */
struct runtime_walk {
	struct frames *frames;
	struct registers registers;
	const struct stack_copy *copy;
	bool interrupted; /* the PC is an instruction's address, and not a return address */
	bool was_running; /* so its heap has changed since */
	const struct captured_frame *captured;
	u32 captured_count;
	u32 captured_used;
	bool captured_all;
};

enum unwound {
	UNWOUND_NOTHING, /* the frame is not the runtime's */
	UNWOUND_TO_CALLER,
	UNWOUND_TO_END, /* the frame has been added, but its caller cannot be found */
};

struct runtime_ops {
	/* The data that it reads. Its file exports the first. A last '*' matches any ending. */
	const char *const *symbols;
	size_t state_size;
	/*
	 * Fills `layout` and `address`. For a version that it does not know, it leaves `known`
	 * false, and then nothing below is called. Returns false if the runtime has yet to start.
	 */
	bool (*open)(struct runtime *runtime);
	/* The rest may be NULL. This gets a frame that has no unwind rule, before it has a name. */
	enum unwound (*unwind)(struct runtime *runtime, struct runtime_walk *walk);
	/* Goes to the caller of a frame that has been named, if that is not in the stack's copy. */
	bool (*leave_stack)(struct runtime_walk *walk);
	/* Gets the whole list. It may change the frames, and sets the marks. */
	void (*revise)(struct runtime *runtime, struct runtime_walk *walk);
	void (*release)(struct runtime *runtime);
};

static inline bool runtime_read(const struct runtime *runtime, u64 address, void *out, size_t size)
{
	return memory_read(&runtime->store->memory, runtime->pid, address, out, size);
}

/* The unsigned number of @size bytes at @address, or 0 if it cannot be read. */
static inline u64 runtime_number(const struct runtime *runtime, u64 address, size_t size)
{
	u64 number = 0;

	runtime_read(runtime, address, &number, size);
	return number;
}

static inline u64 runtime_word(const struct runtime *runtime, u64 address)
{
	return runtime_number(runtime, address, sizeof(u64));
}

static inline u64 runtime_symbol(const struct runtime *runtime, size_t index)
{
	return runtime->file.symbols[index].address;
}

/* Reads a C string, which is cut short where @out or the readable memory ends. Returns @out. */
char *runtime_string(const struct runtime *runtime, u64 address, char *out, size_t size);

/*
 * A memo keeps what a runtime has worked out about the object at @address, of a @sort below 8. It
 * lasts at least until the next runtime_store_begin(). A new one has @size zero bytes, replaces any
 * other, and is NULL if memory ran out.
 */
void *memo_find(const struct runtime *runtime, u32 sort, u64 address);
void *memo_add(const struct runtime *runtime, u32 sort, u64 address, size_t size);

/* Begins a piece of work that may fetch so many @blocks of memory. */
void runtime_store_begin(struct runtime_store *store, u32 blocks);
void runtime_store_release(struct runtime_store *store);
