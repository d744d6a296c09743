/* SPDX-License-Identifier: MIT */
/* The layout of HotSpot's structures, which it publishes in its gHotSpotVM tables. */
#pragma once

#include "runtimes/runtime.h"

/* The runtime's symbols. */
enum {
	JAVA_FIELDS,
	JAVA_FIELD_STRIDE,
	JAVA_TYPES,
	JAVA_TYPE_STRIDE,
};

/* An id, the types that have had the field, and its name. With no name it is the type's size. */
// clang-format off
#define JAVA_FIELD_LIST(X) \
	X(VERSION, "Abstract_VM_Version", "_vm_major_version") \
	X(CALL_STUB_RETURN, "StubRoutines", "_call_stub_return_address") \
	X(PERF_DATA, "PerfMemory", "_prologue") \
	X(HEAPS, "CodeCache", "_heaps") \
	X(ARRAY_LENGTH, "GrowableArrayBase GenericGrowableArray", "_len") \
	X(ARRAY_DATA, "GrowableArray<int>", "_data") \
	X(HEAP_MEMORY, "CodeHeap", "_memory") \
	X(HEAP_SEGMENT_MAP, "CodeHeap", "_segmap") \
	X(HEAP_SEGMENT_SHIFT, "CodeHeap", "_log2_segment_size") \
	X(SPACE_START, "VirtualSpace", "_low_boundary") \
	X(SPACE_END, "VirtualSpace", "_high_boundary") \
	X(BLOCK_USED, "HeapBlock::Header", "_used") \
	X(BLOCK_SIZE, "HeapBlock", "") \
	X(BLOB_NAME, "CodeBlob", "_name") \
	X(BLOB_SIZE, "CodeBlob", "_size") \
	X(BLOB_FRAME_WORDS, "CodeBlob", "_frame_size") \
	X(BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset") \
	X(NMETHOD_METHOD, "nmethod CompiledMethod", "_method") \
	X(NMETHOD_ID, "nmethod", "_compile_id") \
	X(NMETHOD_PCS, "nmethod", "_scopes_pcs_offset") \
	X(PC_OFFSET, "PcDesc", "_pc_offset") \
	X(PC_SCOPE, "PcDesc", "_scope_decode_offset") \
	X(PC_SIZE, "PcDesc", "") \
	X(METHOD_CONSTANT, "Method", "_constMethod") \
	X(CONSTANT_POOL, "ConstMethod", "_constants") \
	X(CONSTANT_NAME, "ConstMethod", "_name_index") \
	X(POOL_HOLDER, "ConstantPool", "_pool_holder") \
	X(POOL_LENGTH, "ConstantPool", "_length") \
	X(POOL_SIZE, "ConstantPool", "") \
	X(CLASS_NAME, "Klass", "_name") \
	X(CLASS_POOL, "InstanceKlass", "_constants") \
	X(SYMBOL_LENGTH, "Symbol", "_length") \
	X(SYMBOL_BODY, "Symbol", "_body") \
	/* Up to HotSpot 22, an nmethod holds all of its tables. */ \
	X(BLOB_CODE, "CodeBlob", "_code_begin") \
	X(NMETHOD_PCS_END, "nmethod", "_dependencies_offset") \
	X(NMETHOD_SCOPES, "CompiledMethod", "_scopes_data_begin") \
	X(NMETHOD_METADATA, "nmethod", "_metadata_offset") \
	/* From 25 on, they are in two blocks of their own. */ \
	X(BLOB_CODE_OFFSET, "CodeBlob", "_code_offset") \
	X(NMETHOD_IMMUTABLE, "nmethod", "_immutable_data") \
	X(NMETHOD_SCOPES_OFFSET, "nmethod", "_scopes_data_offset") \
	X(BLOB_MUTABLE, "CodeBlob", "_mutable_data") \
	X(BLOB_RELOCATIONS_SIZE, "CodeBlob", "_relocation_size")
// clang-format on

#define AS_JAVA_FIELD(id, types, name) J_##id,
enum java_field {
	JAVA_FIELD_LIST(AS_JAVA_FIELD) J_FIELDS
};

#define MAX_CODE_HEAPS 4

/* The runtime's state. */
struct java {
	struct {
		u64 at;	  /* an offset, the address of a static field, or a size */
		u8 width; /* 0 if this version lacks it */
	} fields[J_FIELDS];
	u32 version;
	bool has_split_tables;
	u64 call_stub_return;
	struct code_heap {
		u64 start;
		u64 end;
		u64 segment_map;
		u32 segment_shift;
	} heaps[MAX_CODE_HEAPS];
	struct map threads; /* java_gc.c's */
	u64 gc_oncpu_ns;
};

/* Fills the fields. Returns whether this version has all those that its frames need. */
bool java_read_structs(struct runtime *runtime);

static inline u64 java_offset(const struct runtime *runtime, enum java_field field)
{
	return ((const struct java *)runtime->state)->fields[field].at;
}

/* The value of a @field of the structure at @base, which is 0 for a static field. */
static inline u64 java_get(const struct runtime *runtime, u64 base, enum java_field field)
{
	return runtime_number(runtime, base + java_offset(runtime, field),
			      ((const struct java *)runtime->state)->fields[field].width);
}
