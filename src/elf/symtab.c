// SPDX-License-Identifier: MIT
/* An object's functions, from .symtab, .dynsym, its debug file or MiniDebugInfo, and Go's table. */
#include "elf/symtab.h"

#include <string.h>

#include "elf/debuginfo.h"
#include "elf/gotable.h"

#define VERSION_HIDDEN 0x8000
#define MAX_NAME_BYTES (256 << 20) /* any number of symbols can share one long name */
#define MAX_VERSIONS 1024

/* Which symbols table_has() looks at. */
#define DEFINED 1
#define IMPORTED 2

struct symbol_table {
	const struct object *object;
	GElf_Shdr header;
	Elf_Data *symbols;
	Elf_Data *versions;
};

/* An object whose functions are being added from one source. */
struct reading {
	struct object *object;
	u64 name_bytes;
};

static bool table_open(struct symbol_table *table, const struct object *object, u32 type)
{
	GElf_Shdr header;
	Elf_Scn *versions = object && type == SHT_DYNSYM ?
				    object_section(object, NULL, SHT_GNU_versym, &header) :
				    NULL;
	Elf_Scn *symbols = object ? object_section(object, NULL, type, &table->header) : NULL;

	table->object = object;
	table->symbols = symbols ? elf_getdata(symbols, NULL) : NULL;
	table->versions = versions ? elf_getdata(versions, NULL) : NULL;
	return table->symbols;
}

static const char *name_of(const struct symbol_table *table, const GElf_Sym *symbol)
{
	const char *name = elf_strptr(table->object->elf, table->header.sh_link, symbol->st_name);

	return name && strnlen(name, LONGEST_NAME) < LONGEST_NAME ? name : "";
}

/* The name of a symbol's version, or NULL. Sets @hidden unless that is the default one. */
static const char *version_of(const struct symbol_table *table, int index, bool *hidden)
{
	GElf_Versym version = 0;
	GElf_Verdaux name;
	GElf_Verdef known;
	GElf_Shdr header;
	Elf_Scn *section;
	Elf_Data *data;

	if (!table->versions || !gelf_getversym(table->versions, index, &version) ||
	    version <= VER_NDX_GLOBAL)
		return NULL;
	*hidden = version & VERSION_HIDDEN;
	section = object_section(table->object, NULL, SHT_GNU_verdef, &header);
	data = section ? elf_getdata(section, NULL) : NULL;
	for (u32 at = 0, count = 0;
	     data && count < MAX_VERSIONS && gelf_getverdef(data, (int)at, &known);
	     at += known.vd_next, count++)
		if (known.vd_ndx == (version & ~VERSION_HIDDEN))
			return gelf_getverdaux(data, (int)(at + known.vd_aux), &name) ?
				       elf_strptr(table->object->elf, header.sh_link,
						  name.vda_name) :
				       NULL;
	return NULL;
}

/* Adds a symbol with room for a name of @length bytes. -E2BIG once names pass MAX_NAME_BYTES. */
static int add_symbol(struct reading *reading, size_t length, struct symbol **symbol)
{
	reading->name_bytes += length;
	if (reading->name_bytes > MAX_NAME_BYTES) {
		notice("%s has over 256 MiB of function names; the rest are left out",
		       reading->object->path);
		return -E2BIG;
	}
	*symbol = vec_push_new(&reading->object->symbols, sizeof(**symbol) + length + 1);
	return *symbol ? 0 : -ENOMEM;
}

/* In .symtab the version is the @ending of the name: "@@V" if it is the default, else "@V". */
static void set_version(struct symbol *symbol, const struct symbol_table *table, int index,
			const char *ending)
{
	bool hidden = *ending && ending[1] != '@';
	const char *version =
		*ending ? ending + (hidden ? 1 : 2) : version_of(table, index, &hidden);

	if (hidden)
		symbol->version = version;
	else
		symbol->default_version = version;
}

static int add_functions(struct object *object, const struct symbol_table *table)
{
	struct reading reading = { .object = object };
	GElf_Sym raw;

	for (int i = 1; gelf_getsym(table->symbols, i, &raw); i++) {
		int type = GELF_ST_TYPE(raw.st_info), result;
		const char *name =
			type == STT_FUNC || type == STT_GNU_IFUNC ? name_of(table, &raw) : "";
		size_t length = object->go ? strlen(name) : strcspn(name, "@");
		struct symbol *symbol;
		u64 offset;

		if (!length || raw.st_shndx == SHN_UNDEF ||
		    !object_offset(object, raw.st_value, true, &offset))
			continue;
		result = add_symbol(&reading, length, &symbol);
		if (result)
			return result == -E2BIG ? 0 : result;
		*symbol = (struct symbol){ .address = raw.st_value,
					   .size = raw.st_size,
					   .ifunc = type == STT_GNU_IFUNC,
					   .global = GELF_ST_BIND(raw.st_info) != STB_LOCAL };
		set_version(symbol, table, i, name + length);
		memcpy(symbol->name, name, length);
		/* In Go, main.cold is an ordinary function of the package main. */
		symbol->cold = symbol_is_cold(symbol->name) && !(object->go && symbol->global);
	}
	return 0;
}

static int add_go_function(void *context, const struct go_function *function)
{
	struct reading *reading = context;
	const char *ending = function->abi0 ? GO_ABI0 : "";
	struct symbol *symbol;
	u64 offset;
	int result;

	if (!*function->name || !object_offset(reading->object, function->address, true, &offset))
		return 0;
	result = add_symbol(reading, strlen(function->name) + strlen(ending), &symbol);
	if (result)
		return result;
	*symbol = (struct symbol){ .address = function->address,
				   .size = function->size,
				   .global = true };
	stpcpy(stpcpy(symbol->name, function->name), ending);
	return 0;
}

/*
 * Adds the functions of Go's own table, unless the symbol table has them. A Go program's symbol
 * table may be missing, or name only its C functions.
 */
static int add_go_functions(struct object *object)
{
	struct reading reading = { .object = object };
	const struct symbol *symbol;
	int result;

	vec_for_each(symbol, &object->symbols) {
		if (!strcmp(symbol->name, "runtime.main"))
			return 0;
	}
	result = go_table_read(object, add_go_function, &reading);
	return result == -E2BIG ? 0 : result;
}

/* Of several names for one address, the one that a programmer would use comes first. */
static int by_address(const void *first, const void *second, void *unused)
{
	const struct symbol *a = *(void *const *)first, *b = *(void *const *)second;
	int order = !!a->version - !!b->version;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	order = order ? order : (int)strspn(a->name, "_") - (int)strspn(b->name, "_");
	order = order ? order : b->global - a->global;
	order = order ? order : (int)strlen(a->name) - (int)strlen(b->name);
	order = order ? order : strcmp(a->name, b->name);
	return order ? order : !a->default_version - !b->default_version;
}

int object_read_symbols(struct object *object, int proc)
{
	struct symbol_table table;
	int result = 0;

	if (object->symbols_read)
		return 0;
	object->symbols_read = true;
	if (table_open(&table, object, SHT_DYNSYM))
		result = add_functions(object, &table);
	if (!table_open(&table, object, SHT_SYMTAB)) {
		object->debug = object_open_debug(object, proc);
		object->stripped = !object->debug;
		if (object->stripped)
			object->debug = object_open_minidebug(object);
		table_open(&table, object->debug, SHT_SYMTAB);
	}
	if (!result && table.symbols)
		result = add_functions(object, &table);
	if (!result && object->go)
		result = add_go_functions(object);
	vec_sort(&object->symbols, by_address, NULL);
	return result;
}

const struct symbol *object_symbol_at(const struct object *object, u64 address)
{
	size_t count = count_up_to(&object->symbols, address);
	const struct symbol *last = count ? object->symbols.items[count - 1] : NULL;

	return last && address - last->address < last->size ? last : NULL;
}

bool symbol_is_cold(const char *name)
{
	const char *cold = strstr(name, ".cold");

	return cold && !cold[strlen(".cold") + strspn(cold + strlen(".cold"), ".0123456789")];
}

static bool table_has(const struct object *object, u32 type, int which, const char *name)
{
	struct symbol_table table;
	GElf_Sym raw;

	if (!table_open(&table, object, type))
		return false;
	for (int i = 1; gelf_getsym(table.symbols, i, &raw); i++) {
		int kind = raw.st_shndx == SHN_UNDEF ? IMPORTED : DEFINED;

		if (which & kind && *name && !strcmp(name_of(&table, &raw), name))
			return true;
	}
	return false;
}

bool object_uses(const struct object *object, const char *name)
{
	const struct object *full = object->debug ? object->debug : object;

	if (object->library)
		return table_has(object, SHT_DYNSYM, IMPORTED, name);
	return table_has(object, SHT_DYNSYM, DEFINED | IMPORTED, name) ||
	       table_has(full, SHT_SYMTAB, DEFINED | IMPORTED, name);
}

u64 object_exported_data(const struct object *object, const char *name, u64 *size)
{
	size_t length = strcspn(name, "*");
	struct symbol_table table;
	GElf_Sym raw;

	if (!table_open(&table, object, SHT_DYNSYM))
		return 0;
	for (int i = 1; gelf_getsym(table.symbols, i, &raw); i++) {
		if (GELF_ST_TYPE(raw.st_info) == STT_OBJECT && raw.st_shndx != SHN_UNDEF &&
		    !strncmp(name_of(&table, &raw), name, length + !name[length])) {
			*size = raw.st_size;
			return raw.st_value;
		}
	}
	return 0;
}

bool object_exports(const struct object *object, const char *name)
{
	return table_has(object, SHT_DYNSYM, DEFINED, name);
}
