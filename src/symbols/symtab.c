// SPDX-License-Identifier: MIT
/* An object's functions, from .symtab, .dynsym and its debug file. */
#include <string.h>

#include "symbols/symtab.h"

#define VERSION_HIDDEN 0x8000
#define MAX_NAME_BYTES (256 << 20) /* any number of symbols can share one long name */
#define MAX_VERSIONS 1024
#define LONGEST_NAME 16384

struct symbol_table {
	const struct object *object;
	GElf_Shdr header;
	Elf_Data *symbols;
	Elf_Data *versions;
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

/* The name of a symbol's version, unless that is the default one. */
static const char *hidden_version(const struct symbol_table *table, int index)
{
	GElf_Versym version = 0;
	GElf_Verdaux name;
	GElf_Verdef known;
	GElf_Shdr header;
	Elf_Scn *section;
	Elf_Data *data;

	if (!table->versions || !gelf_getversym(table->versions, index, &version) ||
	    !(version & VERSION_HIDDEN))
		return NULL;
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

static int add_functions(struct object *object, const struct symbol_table *table)
{
	u64 bytes = 0;
	GElf_Sym raw;

	for (int i = 1; gelf_getsym(table->symbols, i, &raw); i++) {
		int type = GELF_ST_TYPE(raw.st_info);
		const char *name =
			type == STT_FUNC || type == STT_GNU_IFUNC ? name_of(table, &raw) : "";
		size_t length = object->go ? strlen(name) : strcspn(name, "@");
		struct symbol *symbol;
		u64 offset;

		if (!length || raw.st_shndx == SHN_UNDEF ||
		    !object_offset(object, raw.st_value, true, &offset))
			continue;
		bytes += length;
		if (bytes > MAX_NAME_BYTES) {
			notice("%s has over 256 MiB of function names; the rest are left out",
			       object->path);
			break;
		}
		symbol = vec_push_new(&object->symbols, sizeof(*symbol) + length + 1);
		if (!symbol)
			return -ENOMEM;
		/*
		 * In .symtab a version is part of the name: "@@" for the default, and "@" for
		 * another.
		 */
		*symbol = (struct symbol){ raw.st_value, raw.st_size, type == STT_GNU_IFUNC,
					   GELF_ST_BIND(raw.st_info) != STB_LOCAL,
					   name[length] && name[length + 1] != '@' ?
						   name + length + 1 :
						   hidden_version(table, i) };
		memcpy(symbol->name, name, length);
	}
	return 0;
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
	return order ? order : strcmp(a->name, b->name);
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
		object->stripped = !table_open(&table, object->debug, SHT_SYMTAB);
	}
	if (!result && !object->stripped)
		result = add_functions(object, &table);
	vec_sort(&object->symbols, by_address, NULL);
	return result;
}

const struct symbol *object_symbol_at(const struct object *object, u64 address)
{
	size_t low = 0, high = object->symbols.count;
	struct symbol *const *symbols = (struct symbol *const *)object->symbols.items;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle]->address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address - symbols[low - 1]->address < symbols[low - 1]->size ?
		       symbols[low - 1] :
		       NULL;
}

bool symbol_is_cold(const char *name)
{
	const char *cold = strstr(name, ".cold");

	return cold && !cold[strlen(".cold") + strspn(cold + strlen(".cold"), ".0123456789")];
}

static bool table_uses(const struct object *object, u32 type, bool own, const char *const *names)
{
	struct symbol_table table;
	GElf_Sym raw;

	if (!table_open(&table, object, type))
		return false;
	for (int i = 1; gelf_getsym(table.symbols, i, &raw); i++) {
		const char *name = own || raw.st_shndx == SHN_UNDEF ? name_of(&table, &raw) : "";

		for (const char *const *wanted = names; *name && *wanted; wanted++)
			if (!strcmp(name, *wanted))
				return true;
	}
	return false;
}

bool object_uses(const struct object *object, const char *const *names)
{
	if (object->library)
		return table_uses(object, SHT_DYNSYM, false, names);
	return table_uses(object, SHT_DYNSYM, true, names) ||
	       table_uses(object->debug ? object->debug : object, SHT_SYMTAB, true, names);
}
