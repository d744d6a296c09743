// SPDX-License-Identifier: MIT
#include "profile/plt.h"

#include "elf/relocations.h"
#include "stats/profile_stacks.h"
#include "util/map.h"
#include "util/text.h"

#define LARGEST_PLT (4 << 20)
#define MAX_STUBS 65536

#ifdef __x86_64__
#define JUMP_SIZE 6
#define LONGEST_STUB 16
#define STUB_ALIGNMENT 8

/*
 * Decodes "jmp *SLOT(%rip)" at the offset @at of a PLT that begins at @base. Returns the slot's
 * address or 0, and moves @at back to the stub's start: linkers put endbr64 and more before the
 * jump.
 */
static u64 decode_jump(const u8 *code, u64 base, size_t *at)
{
	u64 next = base + *at + JUMP_SIZE;
	s32 distance;

	if (code[*at] != 0xff || code[*at + 1] != 0x25)
		return 0;
	memcpy(&distance, code + *at + 2, sizeof(distance));
	*at -= *at % STUB_ALIGNMENT;
	if (*at % LONGEST_STUB && !memcmp(code + *at - STUB_ALIGNMENT, "\xf3\x0f\x1e\xfa", 4))
		*at -= STUB_ALIGNMENT;
	return next + (u64)(s64)distance;
}
#else
#define JUMP_SIZE 8
#define LONGEST_STUB 24
#define BTI_C 0xd503245f

/* The same for "adrp x16, PAGE; ldr x17, [x16, OFFSET]", which can follow a "bti c". */
static u64 decode_jump(const u8 *code, u64 base, size_t *at)
{
	u64 page = (base + *at) & ~0xfffULL;
	u32 words[2], pages;

	memcpy(words, code + *at, sizeof(words));
	if (*at % 4 || (words[0] & 0x9f00001f) != 0x90000010 ||
	    (words[1] & 0xffc003ff) != 0xf9400211)
		return 0;
	pages = (words[0] >> 5 & 0x7ffff) << 2 | (words[0] >> 29 & 3);
	if (*at && !memcmp(code + *at - 4, &(u32){ BTI_C }, 4))
		*at -= 4;
	return page + (u64)((s64)(s32)(pages << 11) * 2) + (u64)(words[1] >> 10 & 0xfff) * 8;
}
#endif

/* The function whose resolver is at @address. The resolver often has a name of its own too. */
static const char *ifunc_name(const struct object *object, u64 address)
{
	for (size_t at = address ? count_up_to(&object->symbols, address - 1) : 0;
	     at < object->symbols.count; at++) {
		const struct symbol *symbol = object->symbols.items[at];

		if (symbol->address != address)
			break;
		if (symbol->ifunc)
			return symbol->name;
	}
	return NULL;
}

/* Fills @names, by the address of a slot. */
static int read_slots(const struct object *object, struct map *names)
{
	for (struct relocations walk = { object }; relocations_next(&walk);) {
		u64 resolver = relocation_resolver(&walk);
		const char *name = resolver ? ifunc_name(object, resolver) : relocation_name(&walk);

		if (name && *name && map_put(names, walk.entry.r_offset, 0, (void *)name))
			return -ENOMEM;
	}
	return 0;
}

static int read_stubs(const struct object *object, const Elf_Data *plt, u64 base,
		      const struct map *names, struct vec *stubs)
{
	struct symbol *stub = NULL;

	for (size_t at = 0; at + JUMP_SIZE <= plt->d_size && stubs->count < MAX_STUBS; at++) {
		size_t start = at, length;
		u64 slot = decode_jump(plt->d_buf, base, &start);
		const char *name = slot ? map_get(names, slot, 0) : NULL;

		if (stub && name)
			stub->size = min_u64(stub->size, base + start - stub->address);
		if (!name || object_symbol_at(object, base + start))
			continue;
		length = strnlen(name, LONGEST_FRAME_NAME);
		stub = vec_push_new(stubs, sizeof(*stub) + length + 1);
		if (!stub)
			return -ENOMEM;
		stub->address = base + start;
		stub->size = min_u64(LONGEST_STUB, plt->d_size - start);
		memcpy(stub->name, name, length);
	}
	return 0;
}

int plt_read(const struct object *object, struct vec *stubs)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct map names = { 0 };
	int result = read_slots(object, &names);

	for (size_t i = 0; !result && i < ARRAY_SIZE(sections); i++) {
		GElf_Shdr header;
		Elf_Scn *section = object_find_section(object, sections[i], &header);
		const Elf_Data *plt = section && header.sh_size <= LARGEST_PLT ?
					      elf_rawdata(section, NULL) :
					      NULL;

		if (plt && plt->d_buf)
			result = read_stubs(object, plt, header.sh_addr, &names, stubs);
	}
	map_clear(&names, NULL);
	return result;
}
