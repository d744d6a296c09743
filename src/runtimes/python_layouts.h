/* SPDX-License-Identifier: MIT */
/* Where each version of CPython keeps what procstat reads. */
#pragma once

#include "runtimes/runtime.h"

struct python_layout {
	struct python_path path;
	/* In a code object. */
	u16 line_table;
	u16 instructions; /* 0 if a frame has the index of its instruction, and not the address */
	/* The headers of a string, which its characters follow. */
	u16 ascii_size;
	u16 compact_size;
};

/* @state is the address of _PyRuntime. Returns false for a version that is not known. */
bool python_layout_of(const struct runtime *runtime, u64 state, u32 minor,
		      struct python_layout *layout);
