// SPDX-License-Identifier: MIT
/* Which code an IFUNC stands for, found without running its resolver. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include "symbols/object.h"

#ifdef __x86_64__
#define IRELATIVE R_X86_64_IRELATIVE
#else
#define IRELATIVE R_AARCH64_IRELATIVE
#endif

/* The word in which the loader leaves the resolver's answer, if the object calls it itself. */
static u64 answer_slot(const struct object *object, u64 resolver)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     (section = object_section(object, section, SHT_RELA, &header));) {
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Rela entry;

		for (int i = 0; data && gelf_getrela(data, i, &entry); i++)
			if (GELF_R_TYPE(entry.r_info) == IRELATIVE &&
			    (u64)entry.r_addend == resolver)
				return entry.r_offset;
	}
	return 0;
}

static u64 ask_member(const struct object *object, const struct symbol *symbol, int proc)
{
	u64 slot = object->pid ? answer_slot(object, symbol->address) : 0, address, bias, answer;
	char path[32];
	bool known;
	int memory;

	if (!slot || !object_address(object, object->mapped_offset, &address))
		return 0;
	bias = object->mapped_at - address;
	snprintf(path, sizeof(path), "%d/mem", object->pid);
	memory = openat(proc, path, O_RDONLY | O_CLOEXEC);
	if (memory < 0)
		return 0;
	known = pread(memory, &answer, sizeof(answer), (off_t)(bias + slot)) == sizeof(answer);
	close(memory);
	return known ? answer - bias : 0;
}

struct own_search {
	const struct object *object;
	const struct symbol *symbol;
	int proc;
	u64 answer;
};

/* The same build, loaded in procstat on the same CPU, has made the same choice. */
static int ask_own_copy(struct dl_phdr_info *loaded, size_t size, void *context)
{
	struct own_search *search = context;
	const struct symbol *symbol = search->symbol;
	int fd = *loaded->dlpi_name == '/' ? open_as_seen_by(search->proc, 0, loaded->dlpi_name) :
					     -1;
	struct object *own;
	struct error unused;
	void *code;
	bool same;

	if (fd < 0 || object_open(fd, loaded->dlpi_name, &own, &unused))
		return 0;
	same = object_same_build(search->object, own);
	object_free(own);
	code = !same	       ? NULL :
	       symbol->version ? dlvsym(RTLD_DEFAULT, symbol->name, symbol->version) :
				 dlsym(RTLD_DEFAULT, symbol->name);
	search->answer = code ? (uintptr_t)code - loaded->dlpi_addr : 0;
	return same;
}

static bool is_code(const struct object *object, u64 address)
{
	u64 offset;

	return address && object_offset(object, address, true, &offset);
}

u64 object_resolve_ifunc(const struct object *object, const struct symbol *symbol, int proc)
{
	struct own_search search = { object, symbol, proc, ask_member(object, symbol, proc) };

	if (!is_code(object, search.answer))
		dl_iterate_phdr(ask_own_copy, &search);
	return is_code(object, search.answer) ? search.answer : 0;
}
