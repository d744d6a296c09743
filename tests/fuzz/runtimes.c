// SPDX-License-Identifier: MIT
/* Takes the input for a target's memory. Each two bytes give a small number or a pointer into it.
 */
#include "tests/unit/made_up_process.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	if (size < 2)
		return 0;
	for (size_t i = 0; i < HEAP_WORDS; i++) {
		size_t at = 2 * i % (size & ~1UL);
		u64 bits = data[at] | (u64)data[at + 1] << 8;

		heap[i] = bits & 0x8000 ? HEAP + (bits & 0x7ff9) : bits;
	}
	read_as_every_runtime();
	return 0;
}
