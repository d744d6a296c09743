// SPDX-License-Identifier: MIT
#include "runtimes/java_code.h"

#include "util/duration.h"
#include "util/text.h"

/* A method that was running is not flushed and replaced as soon as this. */
#define SITE_CHECK_NS (500 * NS_PER_MS)
#define FREE_SEGMENT 0xff
#define MOST_HOPS 1024
#define MOST_PCS (1 << 20)
#define LARGEST_FRAME_WORDS (1 << 16)
#define LONGEST_SYMBOL 500
#define FIRST_ZERO_FREE_VERSION 20 /* whose compressed numbers have no zero byte */

enum {
	MEMO_SITE,
	MEMO_METHOD,
};

void java_read_heaps(struct runtime *runtime)
{
	struct java *java = runtime->state;
	u64 heaps = java_get(runtime, 0, J_HEAPS), items = java_get(runtime, heaps, J_ARRAY_DATA);
	u64 count = min_u64(java_get(runtime, heaps, J_ARRAY_LENGTH), MAX_CODE_HEAPS);

	for (u64 i = 0; i < count; i++) {
		u64 heap = runtime_word(runtime, items + i * sizeof(u64));
		u64 memory = heap + java_offset(runtime, J_HEAP_MEMORY);
		u64 map = heap + java_offset(runtime, J_HEAP_SEGMENT_MAP);

		java->heaps[i] = (struct code_heap){
			java_get(runtime, memory, J_SPACE_START),
			java_get(runtime, memory, J_SPACE_END),
			java_get(runtime, map, J_SPACE_START),
			java_get(runtime, heap, J_HEAP_SEGMENT_SHIFT) % 32,
		};
	}
}

/* For each segment, the heap's map says how far to go back towards the first of its block. */
static u64 blob_in(const struct runtime *runtime, const struct code_heap *heap, u64 pc)
{
	u64 segment = (pc - heap->start) >> heap->segment_shift;

	for (int i = 0; i < MOST_HOPS; i++) {
		u64 block = heap->start + (segment << heap->segment_shift);
		u64 blob = block + java_offset(runtime, J_BLOCK_SIZE);
		u8 hop;

		if (!runtime_read(runtime, heap->segment_map + segment, &hop, 1) ||
		    hop == FREE_SEGMENT || hop > segment)
			break;
		if (!hop)
			return java_get(runtime, block, J_BLOCK_USED) &&
					       pc - blob <= java_get(runtime, blob, J_BLOB_SIZE) ?
				       blob :
				       0;
		segment -= hop;
	}
	return 0;
}

static u64 blob_at(const struct runtime *runtime, u64 pc)
{
	const struct java *java = runtime->state;

	for (const struct code_heap *heap = java->heaps; heap < java->heaps + MAX_CODE_HEAPS;
	     heap++)
		if (pc >= heap->start && pc < heap->end)
			return blob_in(runtime, heap, pc);
	return 0;
}

/* Where an nmethod says which methods it has inlined at each call. */
struct debug_tables {
	u64 pcs;
	u64 pcs_end;
	u64 scopes;
	u64 metadata;
};

static struct debug_tables tables_of(const struct runtime *runtime, u64 blob)
{
	u64 pcs = java_get(runtime, blob, J_NMETHOD_PCS), base, scopes;

	if (!((const struct java *)runtime->state)->has_split_tables)
		return (struct debug_tables){ blob + pcs,
					      blob + java_get(runtime, blob, J_NMETHOD_PCS_END),
					      java_get(runtime, blob, J_NMETHOD_SCOPES),
					      blob + java_get(runtime, blob, J_NMETHOD_METADATA) };
	base = java_get(runtime, blob, J_NMETHOD_IMMUTABLE);
	scopes = base + java_get(runtime, blob, J_NMETHOD_SCOPES_OFFSET);
	return (struct debug_tables){ base + pcs, scopes, scopes,
				      java_get(runtime, blob, J_BLOB_MUTABLE) +
					      java_get(runtime, blob, J_BLOB_RELOCATIONS_SIZE) };
}

/* The scope of the first PcDesc that is not before @offset, or 0. They are sorted. */
static u64 scope_at(const struct runtime *runtime, const struct debug_tables *tables, s64 offset)
{
	u64 size = max_u64(java_offset(runtime, J_PC_SIZE), 1), low = 0;
	u64 count = min_u64(sat_sub(tables->pcs_end, tables->pcs) / size, MOST_PCS);

	for (u64 high = count; low < high;) {
		u64 middle = (low + high) / 2;

		if ((s32)java_get(runtime, tables->pcs + middle * size, J_PC_OFFSET) < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count ? java_get(runtime, tables->pcs + low * size, J_PC_SCOPE) : 0;
}

/* HotSpot's UNSIGNED5: a high byte says that another follows, with 64 times the weight. */
static u32 read_compressed(const struct runtime *runtime, u64 *at)
{
	u32 bias = ((const struct java *)runtime->state)->version >= FIRST_ZERO_FREE_VERSION;
	u32 sum = 0;

	for (int shift = 0; shift <= 24; shift += 6) {
		u32 byte = (u32)runtime_number(runtime, (*at)++, 1);

		sum += (byte - bias) << shift;
		if (byte < 192)
			break;
	}
	return sum;
}

/* Unless the chain of scopes ends at the nmethod's own method, that is all that is known. */
static u32 read_methods(const struct runtime *runtime, u64 blob, s64 offset,
			u64 methods[MAX_INLINED])
{
	struct debug_tables tables = tables_of(runtime, blob);
	u64 own = java_get(runtime, blob, J_NMETHOD_METHOD);
	u32 count = 0;

	for (u64 scope = scope_at(runtime, &tables, offset); scope && count < MAX_INLINED;) {
		u64 at = tables.scopes + scope, index;

		scope = read_compressed(runtime, &at);
		index = read_compressed(runtime, &at);
		methods[count++] =
			runtime_word(runtime, tables.metadata + (index - 1) * sizeof(u64));
	}
	if (count && methods[count - 1] == own)
		return count;
	methods[0] = own;
	return 1;
}

static const struct java_site *read_site(const struct runtime *runtime, u64 blob, u64 pc)
{
	u64 code = ((const struct java *)runtime->state)->has_split_tables ?
			   blob + java_get(runtime, blob, J_BLOB_CODE_OFFSET) :
			   java_get(runtime, blob, J_BLOB_CODE);
	u64 words = java_get(runtime, blob, J_BLOB_FRAME_WORDS), methods[MAX_INLINED];
	struct java_site *kept, site = {
		.checked = runtime->store->now,
		.blob = blob,
		.compile_id = java_get(runtime, blob, J_NMETHOD_ID),
		.frame_size = words < LARGEST_FRAME_WORDS ? (u32)(words * sizeof(u64)) : 0,
		.has_frame = pc - code >= java_get(runtime, blob, J_BLOB_FRAME_COMPLETE),
		.opcode = (u8)runtime_number(runtime, pc, 1),
	};
	char name[16];

	runtime_read(runtime, pc - sizeof(site.before), site.before, sizeof(site.before));
	runtime_string(runtime, java_get(runtime, blob, J_BLOB_NAME), name, sizeof(name));
	site.kind = text_ends(name, "nmethod")	 ? BLOB_COMPILED :
		    !strcmp(name, "Interpreter") ? BLOB_INTERPRETER :
						   BLOB_STUB;
	if (site.kind == BLOB_COMPILED)
		site.method_count = read_methods(runtime, blob, (s64)(pc - code), methods);
	if (!runtime->store->memory.fetches_left) /* some of that may not have been read */
		return NULL;
	kept = memo_add(runtime, MEMO_SITE, pc, sizeof(site) + site.method_count * sizeof(u64));
	if (!kept)
		return NULL;
	*kept = site;
	memcpy(kept->methods, methods, site.method_count * sizeof(u64));
	return kept;
}

const struct java_site *java_site_at(const struct runtime *runtime, u64 pc)
{
	struct java_site *site = memo_find(runtime, MEMO_SITE, pc);
	u64 blob;

	if (site &&
	    (site->kind == BLOB_INTERPRETER || runtime->store->now - site->checked < SITE_CHECK_NS))
		return site;
	if (site && java_get(runtime, site->blob, J_NMETHOD_ID) == site->compile_id) {
		site->checked = runtime->store->now;
		return site;
	}
	blob = blob_at(runtime, pc);
	return blob ? read_site(runtime, blob, pc) : NULL;
}

/* Appends a Symbol's text to @out, and returns its new end, or NULL. */
static char *append_symbol(const struct runtime *runtime, u64 symbol, char *out)
{
	u64 length = min_u64(java_get(runtime, symbol, J_SYMBOL_LENGTH), LONGEST_SYMBOL);

	if (!length ||
	    !runtime_read(runtime, symbol + java_offset(runtime, J_SYMBOL_BODY), out, length))
		return NULL;
	out[length] = '\0';
	return strlen(out) == length ? out + length : NULL;
}

const char *java_method_name(const struct runtime *runtime, u64 method)
{
	char name[2 * LONGEST_SYMBOL + 2], *end, *kept = memo_find(runtime, MEMO_METHOD, method);
	u64 constant, pool, class, index;

	if (kept)
		return kept;
	constant = java_get(runtime, method, J_METHOD_CONSTANT);
	pool = java_get(runtime, constant, J_CONSTANT_POOL);
	class = java_get(runtime, pool, J_POOL_HOLDER);
	index = java_get(runtime, constant, J_CONSTANT_NAME);
	/* A class that an agent has redefined has a newer pool than its old methods. */
	if (!class || index >= java_get(runtime, pool, J_POOL_LENGTH) ||
	    java_get(runtime, java_get(runtime, class, J_CLASS_POOL), J_POOL_HOLDER) != class)
		return NULL;
	end = append_symbol(runtime, java_get(runtime, class, J_CLASS_NAME), name);
	if (!end)
		return NULL;
	/* A hidden class, such as a lambda's, ends with its address. */
	end = strstr(name, "+0x") ? strstr(name, "+0x") : end;
	*end++ = '.';
	pool += java_offset(runtime, J_POOL_SIZE);
	end = append_symbol(runtime, runtime_word(runtime, pool + index * sizeof(u64)), end);
	if (!end)
		return NULL;
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
	kept = memo_add(runtime, MEMO_METHOD, method, (size_t)(end - name) + 1);
	return kept ? memcpy(kept, name, (size_t)(end - name)) : NULL;
}
