// SPDX-License-Identifier: MIT
/* Takes the input for a target's executable, and unwinds made-up stacks through its code. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "profile/unwinder.h"

#define STACK 0x7000000
#define WORDS 256
#define SAMPLES 64

static u64 next_random(u64 *seed)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return *seed >> 33;
}

/* Each word and register points into the code or into the stack, so that a walk goes on. */
static void take_samples(struct unwinder *unwinder, u64 start, u64 size)
{
	u64 words[WORDS], seed = size;
	struct raw_stack raw = { .time = { ~0ULL, 1 },
				 .pid = getpid(),
				 .copy = { (u8 *)words, STACK, sizeof(words) } };

	for (int sample = 0; sample < SAMPLES; sample++) {
		for (int i = 0; i < WORDS; i++)
			words[i] = next_random(&seed) % 4 ? start + next_random(&seed) % size :
							    STACK + next_random(&seed) % WORDS * 8;
		memcpy(raw.registers.of, words + WORDS - REGISTERS, sizeof(raw.registers));
		raw.registers.of[REGISTER_SP] = STACK;
		if (unwinder_take(unwinder, &raw, &(u32){ 0 }))
			abort();
	}
}

/* The unwinder opens a file through its mapping, so the input is really mapped. */
int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static struct stack_table table;
	static struct unwinder unwinder;
	static struct reader reader = { .in_process = true };
	size_t page = (size_t)getpagesize(), length = (size | (page - 1)) + 1;
	int fd = memfd_create("input", 0);
	void *code;

	if (!reader.proc)
		reader.proc = open("/proc", O_RDONLY | O_DIRECTORY);
	if (!unwinder.table)
		unwinder_init(&unwinder, &table, &reader);
	code = mmap(NULL, length, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	if (write(fd, data, size) != (ssize_t)size || code == MAP_FAILED)
		abort();
	take_samples(&unwinder, (u64)code, length);
	spaces_clear(&unwinder.spaces);
	images_clear(&unwinder.images);
	map_clear(&unwinder.sites, free);
	stack_table_clear(&table);
	munmap(code, length);
	close(fd);
	return 0;
}
