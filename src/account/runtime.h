/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the hooks know of a process's runtime. src/runtimes/ finds it out. */
#pragma once

#include "account/types.h"

enum runtime_kind {
	RUNTIME_NONE,
	RUNTIME_PYTHON,
	RUNTIME_POSTGRES,
	RUNTIME_JAVA,
	RUNTIME_GO,
	RUNTIME_NODE,
	RUNTIME_KINDS,
};

/* Whether the runtime runs a program that has functions of its own, as a database does not. */
BPF_HOST_INLINE bool runtime_is_language(enum runtime_kind kind)
{
	return kind != RUNTIME_NONE && kind != RUNTIME_POSTGRES;
}

/* The locks that a thread waits for in a way that looks idle. */
enum runtime_lock {
	NO_RUNTIME_LOCK,
	RUNTIME_LOCK_GIL,
	RUNTIME_LOCK_HEAVYWEIGHT, /* PostgreSQL's on a row, a table or a transaction */
	RUNTIME_LOCK_LIGHTWEIGHT, /* PostgreSQL's on its shared memory */
	RUNTIME_LOCK_MONITOR,	  /* only the profile shows this one and the next */
	RUNTIME_LOCK_CONCURRENT,
	RUNTIME_LOCKS,
};

/* The top byte of a backend's wait_event_info is the class of its wait. */
BPF_HOST_INLINE enum runtime_lock postgres_lock_of(u32 wait_event_info)
{
	u32 class = wait_event_info >> 24;

	return class == 3 ? RUNTIME_LOCK_HEAVYWEIGHT :
	       class == 1 ? RUNTIME_LOCK_LIGHTWEIGHT :
			    NO_RUNTIME_LOCK;
}

/* The offsets that lead from _PyRuntime to the frames of one thread. */
struct python_path {
	u16 interpreters;
	u16 next_interpreter;
	u16 threads;
	u16 next_thread;
	u16 thread_id;
	u16 cframe; /* 0 if the thread's state points to its frame itself */
	u16 current_frame;
	u16 previous_frame;
	u16 code;
	u16 instruction;
	u16 entry_mark; /* of the byte that shows where C called the interpreter */
	u16 name;	/* the rest are in the code object */
	u16 first_line;
	u16 file;
};

/* Go's g and m have had these offsets from Go 1.19 on. Each pointer is checked before its use. */
#define GO_STACK_LOW 0
#define GO_STACK_HIGH 8
#define GO_M 48
#define GO_SAVED_SP 56
#define GO_SAVED_PC 64
#define GO_SAVED_G 72
#define GO_SAVED_FP 96	 /* or the next word, before Go 1.25 */
#define GO_CURRENT_G 184 /* in an m; or the next word */

/* Stands for the address of a captured frame that is only the word on top of a goroutine's stack.
 */
#define GO_TOP_WORD 0

/* Below the frame pointer of a JavaScript frame. Both words have the tag of a pointer. */
#define V8_CONTEXT_BELOW 8
#define V8_FUNCTION_BELOW 16
#define V8_TAG 1

#define RUNTIME_VERSION_SIZE 14

/* A runtime's name, as the `process` record gives it. */
struct runtime_label {
	u8 kind;
	u8 known; /* procstat can read this version */
	char version[RUNTIME_VERSION_SIZE];
};

/* What the processes that run one build have in common. It has no padding, for memcmp(). */
struct runtime_layout {
	struct runtime_label label;
	u32 state_size;	 /* of what the hint points to. Python has the GIL's futexes there */
	u32 shared_info; /* V8: in a JSFunction */
	struct python_path python;
};

#define RUNTIME_LAYOUTS 64

/* A child starts with its parent's, and an exec clears it. */
struct runtime_hint {
	u64 address; /* of _PyRuntime, Go's .bss, or PostgreSQL's my_wait_event_info */
	union runtime_choice {
		u32 word;
		struct {
			u16 layout; /* its index, or 0 while no runtime is known */
			u16 epoch;  /* changes with the program, so that a late answer is refused */
		};
	} choice;
	u16 sleeps; /* while no runtime is known */
	u16 wait;   /* PostgreSQL: 1 + the enum runtime_lock of its latest sleep, or 0 if unread */
};

/*
 * Most processes are too short to be worth a look, and a new one may have yet to load its runtime.
 * So the loader looks after a few sleeps, and again at each of these multiples.
 */
#define FIRST_LOOK_SLEEPS 16
#define LAST_LOOK_SLEEPS 4096
#define LOOK_FACTOR 4

/*
 * What a sample needs from outside the thread's stack, and would be gone by the time that the
 * loader reads it.
 *
 * | Runtime | `at`            | `value`                | `check`                          |
 * | Python  | a code object   | the instruction        | python_check(), and entry mark   |
 * | Go      | a frame record  | its return address     | its saved frame pointer          |
 * | Node.js | a frame pointer | its SharedFunctionInfo |                                  |
 */
struct captured_frame {
	u64 at;
	u64 value;
	u64 check;
};

#define MAX_CAPTURED 256

/* Tells a code object from another that has its address later. The lowest byte is left free. */
BPF_HOST_INLINE u64 python_check(u64 name, u32 first_line, u64 file)
{
	return (name ^ file << 12 ^ (u64)first_line << 32) << 8;
}
