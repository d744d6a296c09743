/* SPDX-License-Identifier: MIT */
/* A process whose memory is an array, for the readers of src/runtimes/ in tests and fuzzers. */
#pragma once

#include "runtimes/discover.h"
#include "runtimes/go.h"
#include "runtimes/java.h"
#include "runtimes/java_gc.h"
#include "runtimes/java_structs.h"
#include "runtimes/postgres.h"

#define HEAP 0x100000ULL
#define HEAP_WORDS 4096
#define STACK_WORDS 128

static u64 heap[HEAP_WORDS];
static struct runtime_store store;
static struct stack_table table;
static struct frames frames;

static bool fetch_made_up(struct memory *memory, struct memory_block *block)
{
	if (block->address - HEAP >= sizeof(heap))
		return false;
	memcpy(block->bytes, (const u8 *)heap + (block->address - HEAP), MEMORY_BLOCK);
	return true;
}

/* The runtime's symbols are the first words of the heap. Returns NULL if it has not started. */
static inline struct runtime *open_made_up(enum runtime_kind kind, const char *file_name)
{
	struct runtime_file file = { kind, .code_start = HEAP,
				     .code_end = HEAP + sizeof(heap) / 2 };
	struct runtime *runtime;

	if (!store.memory.blocks && memory_init(&store.memory, NULL))
		abort();
	store.memory.fetch = fetch_made_up;
	snprintf(file.name, sizeof(file.name), "%s", file_name);
	for (u64 i = 0; i < MAX_RUNTIME_SYMBOLS; i++)
		file.symbols[i] = (struct data_symbol){ HEAP + i * sizeof(u64), sizeof(heap) };
	if (runtime_open(&store, &file, 1, &runtime))
		abort();
	return runtime;
}

static inline int ignore_goroutine(void *context, const struct goroutine *goroutine, u64 weight)
{
	return 0;
}

/* No heap of random words has HotSpot's tables, so this takes the layout from the words too. */
static inline struct runtime *open_made_up_jvm(void)
{
	struct runtime *runtime = calloc(1, sizeof(*runtime) + sizeof(struct java));
	struct java *java = (struct java *)(runtime + 1);

	if (!runtime)
		abort();
	*runtime = (struct runtime){ &java_ops, &store, ++store.serials, .state = java };
	runtime->file.kind = RUNTIME_JAVA;
	for (enum java_field field = 0; field < J_FIELDS; field++) {
		java->fields[field].at = heap[field] >> 3 & 0x38;
		java->fields[field].width = heap[field] & 0x200 ? 8 : 1;
	}
	java->fields[J_PERF_DATA].at = HEAP;
	java->version = heap[0] >> 10 & 31;
	java->has_split_tables = heap[1] & 0x400;
	java->heaps[0] = (struct code_heap){ HEAP, HEAP + sizeof(heap), heap[2], 7 };
	return runtime;
}

/* Has the runtime read all that it can of the heap, with the heap's last words for a stack. */
static inline void read_everything(struct runtime *runtime)
{
	const u64 *words = heap + HEAP_WORDS - STACK_WORDS;
	struct stack_copy copy = { (const u8 *)heap, HEAP, sizeof(heap) };
	struct runtime_walk walk = { &frames, .copy = &copy, .captured = (const void *)words,
				     .captured_count = STACK_WORDS / 3 };

	frames_begin(&frames, &table);
	runtime_store_begin(&store, 256);
	for (int i = 0; i + 2 < STACK_WORDS; i++) {
		walk.registers.of[REGISTER_PC] = words[i];
		walk.registers.of[REGISTER_FP] = words[i + 1];
		walk.registers.of[REGISTER_SP] = HEAP + words[i + 2] % 256;
		walk.interrupted = i % 2;
		if (runtime->ops->unwind)
			runtime->ops->unwind(runtime, &walk);
		if (runtime->ops->leave_stack)
			runtime->ops->leave_stack(&walk);
	}
	if (runtime->ops->revise)
		runtime->ops->revise(runtime, &walk);
	if (runtime->file.kind == RUNTIME_POSTGRES)
		postgres_lock_holder(runtime, -1);
	if (runtime->file.kind == RUNTIME_GO)
		go_sample(runtime, words[0], ignore_goroutine, NULL);
	if (runtime->file.kind == RUNTIME_JAVA)
		java_read_gc(runtime, -1, (u64[GC_SUMS]){ 0 });
}

/* Takes the heap for each runtime's in turn. */
static inline void read_as_every_runtime(void)
{
	for (enum runtime_kind kind = RUNTIME_NONE + 1; kind < RUNTIME_KINDS; kind++) {
		struct runtime *runtime =
			open_made_up(kind, heap[3] & 8 ? "python3.9" : "python3.12");

		if (!runtime && kind == RUNTIME_JAVA)
			runtime = open_made_up_jvm();
		if (runtime && (runtime->layout.label.known || kind != RUNTIME_PYTHON))
			read_everything(runtime);
		runtime_free(runtime);
	}
	stack_table_clear(&table);
}
