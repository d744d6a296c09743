// SPDX-License-Identifier: MIT
#include "elf/relocations.h"

#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#define OWN_TYPE(name) R_X86_64_##name
#else
#define OWN_TYPE(name) R_AARCH64_##name
#endif

static bool names_symbol(const struct object *importer, const GElf_Shdr *relocations,
			 const GElf_Rela *entry, const char *name)
{
	Elf_Scn *table = elf_getscn(importer->elf, relocations->sh_link);
	const char *own;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!gelf_getshdr(table, &header) ||
	    !gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(entry->r_info), &symbol))
		return false;
	own = elf_strptr(importer->elf, header.sh_link, symbol.st_name);
	return own && !strcmp(own, name);
}

u64 relocation_slot(const struct object *importer, const char *name, u64 resolver)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     (section = object_section(importer, section, SHT_RELA, &header));) {
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Rela entry;

		for (int i = 0; data && gelf_getrela(data, i, &entry); i++) {
			u64 type = GELF_R_TYPE(entry.r_info);

			if (type == OWN_TYPE(IRELATIVE) && resolver &&
			    (u64)entry.r_addend == resolver)
				return entry.r_offset;
			if ((type == OWN_TYPE(JUMP_SLOT) || type == OWN_TYPE(GLOB_DAT)) && name &&
			    names_symbol(importer, &header, &entry, name))
				return entry.r_offset;
		}
	}
	return 0;
}

u64 relocated_pointer(const struct object *object, u64 address)
{
	u64 offset, value = 0;
	GElf_Shdr header;
	GElf_Rela entry;

	for (Elf_Scn *section = NULL;
	     (section = object_section(object, section, SHT_RELA, &header));) {
		Elf_Data *data = elf_getdata(section, NULL);

		for (int i = 0; data && gelf_getrela(data, i, &entry); i++)
			if (entry.r_offset == address &&
			    GELF_R_TYPE(entry.r_info) == OWN_TYPE(RELATIVE))
				return (u64)entry.r_addend;
	}
	if (!object_offset(object, address, false, &offset) ||
	    pread(object->fd, &value, sizeof(value), (off_t)offset) != sizeof(value))
		return 0;
	return value;
}
