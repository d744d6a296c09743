// SPDX-License-Identifier: MIT
/*
 * The layouts are those of pcHeader, functab, _func and moduledata in Go's runtime package. A wrong
 * address would put a probe inside an instruction, so a table that contradicts itself is not used.
 */
#include "elf/gotable.h"

#include <string.h>
#include <unistd.h>

#include "elf/instruction.h"
#include "elf/relocations.h"
#include "util/map.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define LARGEST_SECTION (512U << 20)
#define MAX_FUNCTIONS (4U << 20)
#define MAX_PAIRS_READ (1U << 28) /* limits work: functions can share one long list */
#define MODULE_TEXT_OFFSET (22 * sizeof(u64))
#define FLAG_ASSEMBLY 4
#define INSTRUCTION_UNIT (OWN_ARCHITECTURE->alignment)

/* The offsets count from the header's start. */
struct header {
	u32 magic;
	u16 padding;
	u8 instruction_unit;
	u8 pointer_size;
	u64 function_count;
	u64 file_count;
	u64 text; /* 0 from Go 1.26 on */
	u64 names_offset;
	u64 units_offset;
	u64 files_offset;
	u64 values_offset;
	u64 functions_offset;
};

/* The function table starts with one of these per function, in order, and one for the end. */
struct index_entry {
	u32 start; /* from the start of the text */
	u32 record_offset;
};

struct record {
	u32 start;
	u32 name_offset;
	u32 arguments_size;
	u32 defer_return;
	u32 stack_values_offset; /* where the stack's depth at each instruction is listed */
	u32 others[4];
};

/* This follows a record, from Go 1.20 on after a line number. */
struct record_tail {
	u8 id; /* Go's funcID. The highest value in the table is the one for wrappers */
	u8 flags;
};

struct table {
	const struct object *object;
	u8 *section;
	const u8 *bytes; /* from the header to the section's end */
	u64 size;
	u64 address;
	struct header header;
	u64 text;
	u32 pairs_read; /* by size_of() */
	u8 wrapper_id;
};

struct entry {
	struct go_function function;
	struct record_tail tail;
	u32 stack_values_offset;
	u64 room; /* bytes from its start to the next function */
};

static bool table_get(const struct table *table, u64 offset, void *out, size_t size)
{
	if (offset > table->size || size > table->size - offset)
		return false;
	memcpy(out, table->bytes + offset, size);
	return true;
}

static bool has_header(struct table *table)
{
	struct header *header = &table->header;

	return table_get(table, 0, header, sizeof(*header)) &&
	       (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) && !header->padding &&
	       header->instruction_unit == INSTRUCTION_UNIT &&
	       header->pointer_size == sizeof(u64) && header->function_count &&
	       header->function_count <= MAX_FUNCTIONS && header->names_offset >= sizeof(*header) &&
	       header->names_offset < header->values_offset &&
	       header->values_offset < header->functions_offset &&
	       header->functions_offset < table->size;
}

/* Looks for the table in the section @name. Returns 1 if found, 0 if not, or -ENOMEM. */
static int search_section(struct table *table, const char *name)
{
	GElf_Shdr section;

	if (!object_find_section(table->object, name, &section) || !section.sh_size ||
	    section.sh_size > min_u64(LARGEST_SECTION, (u64)table->object->status.st_size))
		return 0;
	free(table->section);
	table->section = malloc(section.sh_size);
	if (!table->section)
		return -ENOMEM;
	if (pread(table->object->fd, table->section, section.sh_size, (off_t)section.sh_offset) !=
	    (ssize_t)section.sh_size)
		return 0;
	for (u64 at = 0; at < section.sh_size; at += sizeof(u64)) {
		table->bytes = table->section + at;
		table->size = section.sh_size - at;
		table->address = section.sh_addr + at;
		if (has_header(table))
			return 1;
	}
	return 0;
}

/* Where Go's code begins. That is not the start of .text if a C linker has linked the file. */
static u64 find_text(const struct table *table)
{
	const struct object *object = table->object;
	u64 text = relocated_pointer(object, table->address + offsetof(struct header, text));
	GElf_Shdr module;

	if (!text && object_find_section(object, ".go.module", &module) &&
	    relocated_pointer(object, module.sh_addr) == table->address)
		return relocated_pointer(object, module.sh_addr + MODULE_TEXT_OFFSET);
	return text;
}

static const char *name_at(const struct table *table, u64 offset)
{
	const char *name;

	if (offset >= table->size)
		return NULL;
	name = (const char *)table->bytes + offset;
	if (memchr(name, '\0', min_u64(table->size - offset, LONGEST_NAME)))
		return name;
	return table->size - offset > LONGEST_NAME ? "" : NULL;
}

static bool read_entry(const struct table *table, u64 nth, struct entry *entry)
{
	const struct header *header = &table->header;
	u64 line_size = header->magic == MAGIC_1_18 ? 0 : sizeof(u32), at;
	struct index_entry index[2] = { 0 };
	struct record record;

	if (!table_get(table, header->functions_offset + nth * sizeof(*index), index,
		       sizeof(*index) + sizeof(index->start)))
		return false;
	at = header->functions_offset + index->record_offset;
	if (index[1].start < index->start || !table_get(table, at, &record, sizeof(record)) ||
	    record.start != index->start ||
	    !table_get(table, at + sizeof(record) + line_size, &entry->tail, sizeof(entry->tail)))
		return false;
	entry->function = (struct go_function){
		.address = table->text + record.start,
		.name = name_at(table, header->names_offset + record.name_offset),
	};
	entry->stack_values_offset = record.stack_values_offset;
	entry->room = index[1].start - index->start;
	return entry->function.name;
}

static bool read_varint(const struct table *table, u64 *at, u64 *value)
{
	*value = 0;
	for (int shift = 0; shift < 35 && *at < table->size; shift += 7) {
		u8 byte = table->bytes[(*at)++];

		*value |= (u64)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return true;
	}
	return false;
}

/*
 * Returns the function's size, or 0 if it is unknown. The distance to the next function includes
 * padding, but the list of stack depths covers just the code. That list has pairs of a change in
 * depth and a length of code, and ends at a change of 0.
 */
static u64 size_of(struct table *table, const struct entry *entry)
{
	u64 at = table->header.values_offset + entry->stack_values_offset, size = 0, change, length;

	while (entry->stack_values_offset && table->pairs_read < MAX_PAIRS_READ &&
	       size <= entry->room && read_varint(table, &at, &change)) {
		if (!change && size)
			return size;
		if (!read_varint(table, &at, &length))
			break;
		size += length * INSTRUCTION_UNIT;
		table->pairs_read++;
	}
	return 0;
}

static bool check_entries(struct table *table)
{
	u64 name_bytes = 0;
	struct entry entry;

	for (u64 i = 0; i < table->header.function_count; i++) {
		if (!read_entry(table, i, &entry))
			return false;
		/* Each function has a name of its own, so together they fit in the table. */
		name_bytes += *entry.function.name ? strlen(entry.function.name) : LONGEST_NAME;
		if (name_bytes > table->size + LONGEST_NAME)
			return false;
		if (entry.tail.id > table->wrapper_id)
			table->wrapper_id = entry.tail.id;
	}
	return true;
}

/* Records @entry in @callees by name, if a wrapper with the same name would call it. */
static int note_callee(const struct table *table, const struct entry *entry, struct map *callees)
{
	u64 key = map_key_of(0, entry->function.name);

	/* Instances of a generic function can share a name, and assembly calls none of them. */
	if (entry->tail.flags & FLAG_ASSEMBLY || strchr(entry->function.name, '['))
		return 0;
	/* Go marks a few real functions as wrappers. Of two with one name, the first is real. */
	if (entry->tail.id == table->wrapper_id && map_get(callees, key, 0))
		return 0;
	return map_put(callees, key, 0, (void *)entry->function.name);
}

/*
 * Whether @entry uses Go's ABI0. The table does not say, so this infers it: ABI0 is used by
 * assembly, by cgo's stubs, and by the wrappers through which assembly calls Go. The runtime's few
 * ABIInternal functions in assembly cannot be told from the rest. Assembly whose name has no
 * package is never treated as Go code, so it needs no ABI0 suffix.
 */
static bool is_abi0(const struct table *table, const struct entry *entry, const struct map *callees)
{
	const char *name = entry->function.name, *callee;

	if (entry->tail.flags & FLAG_ASSEMBLY)
		return strchr(name, '.');
	if (entry->tail.id != table->wrapper_id)
		return strstr(name, "._Cfunc_") || strstr(name, "._C2func_");
	callee = map_get(callees, map_key_of(0, name), 0);
	return callee && callee != name;
}

static int add_entries(struct table *table, int (*add)(void *, const struct go_function *),
		       void *context)
{
	u64 count = table->header.function_count;
	struct map callees = { 0 };
	struct entry entry;
	int result = 0;

	for (u64 i = 0; !result && i < count && read_entry(table, i, &entry); i++)
		result = note_callee(table, &entry, &callees);
	for (u64 i = 0; !result && i < count && read_entry(table, i, &entry); i++) {
		entry.function.size = size_of(table, &entry);
		entry.function.abi0 = is_abi0(table, &entry, &callees);
		result = add(context, &entry.function);
	}
	map_clear(&callees, NULL);
	return result;
}

int go_table_read(const struct object *object,
		  int (*add)(void *context, const struct go_function *function), void *context)
{
	/* In a position-independent file, a C linker merges the second into the third. */
	static const char *const sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
						".data.rel.ro" };
	struct table table = { .object = object };
	int found = 0, result = 0;

	for (size_t i = 0; !found && i < ARRAY_SIZE(sections); i++)
		found = search_section(&table, sections[i]);
	if (found > 0)
		table.text = find_text(&table);
	if (found < 0)
		result = found;
	else if (table.text && check_entries(&table))
		result = add_entries(&table, add, context);
	else
		notice("the Go function table of %s is not used: it is damaged, over 512 MiB or from before Go 1.18",
		       object->path);
	free(table.section);
	return result;
}
