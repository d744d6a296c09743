/* SPDX-License-Identifier: MIT */
/* What is at an address in HotSpot's code cache, and the names of Java's methods. */
#pragma once

#include "runtimes/java_structs.h"

#define MAX_INLINED 32

enum blob_kind {
	BLOB_STUB,
	BLOB_INTERPRETER,
	BLOB_COMPILED, /* a method, or the wrapper of a native one */
};

/* The memo of one address. */
struct java_site {
	u64 checked;
	u64 blob;
	u64 compile_id;
	enum blob_kind kind;
	u32 frame_size;	  /* with the return address; 0 if only a frame pointer gives it */
	bool has_frame;	  /* the address is past the prologue */
	u8 before[5];	  /* the code up to the address */
	u8 opcode;	  /* and at it */
	u32 method_count; /* from the innermost that was inlined there */
	u64 methods[];
};

/* Finds the code cache. */
void java_read_heaps(struct runtime *runtime);

/* NULL if @pc is in no blob. The site lasts until the next call for that address. */
const struct java_site *java_site_at(const struct runtime *runtime, u64 pc);

/* "java.util.HashMap.get", or NULL if there is no Method at that address. */
const char *java_method_name(const struct runtime *runtime, u64 method);
