// SPDX-License-Identifier: MIT
/*
 * Calls each of a thousand functions, many_000 to many_999, once. Ten thousand more are never
 * called.
 */
#include "workload.h"

// clang-format off
#define TEN(make, prefix) make(prefix##0) make(prefix##1) make(prefix##2) make(prefix##3) \
	make(prefix##4) make(prefix##5) make(prefix##6) make(prefix##7) make(prefix##8) make(prefix##9)
#define HUNDRED(make, prefix) TEN(make, prefix##0) TEN(make, prefix##1) TEN(make, prefix##2) \
	TEN(make, prefix##3) TEN(make, prefix##4) TEN(make, prefix##5) TEN(make, prefix##6) \
	TEN(make, prefix##7) TEN(make, prefix##8) TEN(make, prefix##9)
#define THOUSAND(make) HUNDRED(make, many_0) HUNDRED(make, many_1) HUNDRED(make, many_2) \
	HUNDRED(make, many_3) HUNDRED(make, many_4) HUNDRED(make, many_5) HUNDRED(make, many_6) \
	HUNDRED(make, many_7) HUNDRED(make, many_8) HUNDRED(make, many_9)

#define DECLARE(name) void name(void);
#define CALL(name) name();
#define DEFINE(name) "function " #name "\n"

THOUSAND(DECLARE)

/* In assembly, which is far quicker to build. */
__asm__(".text\n"
	".macro function name\n"
	".type \\name, %function\n"
	"\\name: nop; ret\n"
	".size \\name, . - \\name\n"
	".endm\n"
	".macro spare\n"
	"function spare_\\@\n"
	".endm\n"
	".rept 10000\n"
	"spare\n"
	".endr\n"
	THOUSAND(DEFINE));

int main(void)
{
	THOUSAND(CALL)
	return 0;
}
// clang-format on
