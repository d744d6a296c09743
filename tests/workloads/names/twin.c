// SPDX-License-Identifier: MIT
/* Each copy of this file has a static function called twin. */

#ifndef CALLER
#define CALLER call_left
#endif

int CALLER(int value);

static __attribute__((noinline, used)) int twin(int value)
{
	volatile int kept = value;

	return kept;
}

int CALLER(int value)
{
	return twin(value) + 1;
}
