// SPDX-License-Identifier: MIT
#include "elf/relocations.h"

#include <unistd.h>

#include "util/text.h"

#ifdef __x86_64__
#define OWN_TYPE(name) R_X86_64_##name
#else
#define OWN_TYPE(name) R_AARCH64_##name
#endif

bool relocations_next(struct relocations *walk)
{
	while (!walk->section ||
	       !gelf_getrela(elf_getdata(walk->section, NULL), walk->index++, &walk->entry)) {
		walk->section =
			object_section(walk->object, walk->section, SHT_RELA, &walk->header);
		walk->index = 0;
		if (!walk->section)
			return false;
	}
	return true;
}

const char *relocation_name(const struct relocations *walk)
{
	Elf_Scn *symbols = elf_getscn(walk->object->elf, walk->header.sh_link);
	u64 type = GELF_R_TYPE(walk->entry.r_info);
	GElf_Shdr header;
	GElf_Sym symbol;

	/* object_open() has limited the size of every section but those of SHT_PROGBITS. */
	if ((type != OWN_TYPE(JUMP_SLOT) && type != OWN_TYPE(GLOB_DAT)) ||
	    !gelf_getshdr(symbols, &header) || header.sh_type == SHT_PROGBITS ||
	    !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(walk->entry.r_info), &symbol))
		return NULL;
	return elf_strptr(walk->object->elf, header.sh_link, symbol.st_name);
}

u64 relocation_resolver(const struct relocations *walk)
{
	return GELF_R_TYPE(walk->entry.r_info) == OWN_TYPE(IRELATIVE) ? (u64)walk->entry.r_addend :
									0;
}

u64 relocation_slot(const struct object *importer, const char *name, u64 resolver)
{
	for (struct relocations walk = { importer }; relocations_next(&walk);)
		if ((resolver && relocation_resolver(&walk) == resolver) ||
		    (name && text_same(relocation_name(&walk), name)))
			return walk.entry.r_offset;
	return 0;
}

u64 relocated_pointer(const struct object *object, u64 address)
{
	u64 offset, value = 0;

	for (struct relocations walk = { object }; relocations_next(&walk);)
		if (walk.entry.r_offset == address &&
		    GELF_R_TYPE(walk.entry.r_info) == OWN_TYPE(RELATIVE))
			return (u64)walk.entry.r_addend;
	if (!object_offset(object, address, false, &offset) ||
	    pread(object->fd, &value, sizeof(value), (off_t)offset) != sizeof(value))
		return 0;
	return value;
}
