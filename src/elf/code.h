/* SPDX-License-Identifier: MIT */
/* Questions about a file's machine code: where it can be probed, and what it does there. */
#pragma once

#include "elf/sweep.h"

/* How the kernel would run the instruction at @address. TRAP_NONE if it refuses to probe it. */
enum trap_kind code_trap_at(const struct object *object, u64 address);

/* Whether the instruction at @address is a nop. A USDT note that points elsewhere is wrong. */
bool code_is_nop(const struct object *object, u64 address);

/* Whether the short function at @address, of @size bytes, calls or jumps to @callee directly. */
bool code_goes_to(const struct object *object, u64 address, u64 size, u64 callee);
