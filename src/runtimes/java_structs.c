// SPDX-License-Identifier: MIT
#include "runtimes/java_structs.h"

#include "util/text.h"

#define MOST_ENTRIES 4096
#define NAME_SIZE 48

struct field_entry {
	u64 type;
	u64 name;
	u64 own_type;
	u32 is_static;
	u64 offset;
	u64 address;
};

struct type_entry {
	u64 name;
	u64 parent;
	u32 flags[3];
	u64 size;
};

#define AS_WANTED(id, types, name) { types, name },
static const struct {
	const char *types;
	const char *name;
} wanted[J_FIELDS] = { JAVA_FIELD_LIST(AS_WANTED) };

static u8 width_of(const char *type)
{
	if (!strcmp(type, "bool"))
		return 1;
	if (text_ends(type, "short") || text_lists("u2 int16_t uint16_t", type, strlen(type)))
		return 2;
	return text_lists("int jint uint32_t", type, strlen(type)) ? 4 : 8;
}

static void offer(struct java *java, const char *type, const char *name, u64 at, u8 width)
{
	for (enum java_field field = 0; field < J_FIELDS; field++) {
		if (strcmp(wanted[field].name, name) != 0 ||
		    !text_lists(wanted[field].types, type, strlen(type)))
			continue;
		java->fields[field].at = at;
		java->fields[field].width = width;
	}
}

/* Reads the entry @index of the table that the runtime's @symbol points to. False past its end. */
static bool read_entry(const struct runtime *runtime, size_t symbol, size_t index, void *entry,
		       size_t size)
{
	u64 table = runtime_word(runtime, runtime_symbol(runtime, symbol));

	return index < MOST_ENTRIES &&
	       runtime_word(runtime, runtime_symbol(runtime, symbol + 1)) == size &&
	       runtime_read(runtime, table + index * size, entry, size) && *(const u64 *)entry;
}

static bool has_fields(const struct java *java, enum java_field first, enum java_field end)
{
	while (first < end && java->fields[first].width)
		first++;
	return first == end;
}

bool java_read_structs(struct runtime *runtime)
{
	char type[NAME_SIZE], name[NAME_SIZE], own_type[NAME_SIZE];
	struct java *java = runtime->state;
	struct field_entry field;
	struct type_entry sized;

	for (size_t i = 0; read_entry(runtime, JAVA_FIELDS, i, &field, sizeof(field)); i++)
		offer(java, runtime_string(runtime, field.type, type, NAME_SIZE),
		      runtime_string(runtime, field.name, name, NAME_SIZE),
		      field.is_static ? field.address : field.offset,
		      width_of(runtime_string(runtime, field.own_type, own_type, NAME_SIZE)));
	for (size_t i = 0; read_entry(runtime, JAVA_TYPES, i, &sized, sizeof(sized)); i++)
		offer(java, runtime_string(runtime, sized.name, type, NAME_SIZE), "", sized.size,
		      1);
	java->has_split_tables = has_fields(java, J_BLOB_CODE_OFFSET, J_FIELDS);
	return has_fields(java, 0, J_BLOB_CODE) &&
	       (java->has_split_tables || has_fields(java, J_BLOB_CODE, J_BLOB_CODE_OFFSET));
}
