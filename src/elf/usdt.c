// SPDX-License-Identifier: MIT
#include "elf/usdt.h"

#include <string.h>

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3

/* The start of a note. The provider's name and the probe's name follow it. */
struct note_addresses {
	u64 site;
	u64 base;
	u64 semaphore;
};

static int add_note(const struct object *object, const char *note, size_t size, struct vec *usdts)
{
	const char *provider = note + sizeof(struct note_addresses), *end = note + size, *name;
	struct note_addresses addresses;
	struct usdt usdt = { .provider = provider };
	GElf_Shdr base;
	u64 shift = 0;

	name = size > sizeof(addresses) ? memchr(provider, '\0', (size_t)(end - provider)) : NULL;
	if (!name++ || !memchr(name, '\0', (size_t)(end - name)))
		return 0;
	memcpy(&addresses, note, sizeof(addresses));
	/* Prelinking moves sections without updating the notes, so apply the same shift. */
	if (object_find_section(object, ".stapsdt.base", &base))
		shift = base.sh_addr - addresses.base;
	usdt.name = name;
	usdt.address = addresses.site + shift;
	usdt.semaphore = addresses.semaphore ? addresses.semaphore + shift : 0;
	return vec_push_copy(usdts, &usdt, sizeof(usdt));
}

int object_read_usdts(const struct object *object, struct vec *usdts)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     (section = object_section(object, section, SHT_NOTE, &header));) {
		Elf_Data *data = elf_getdata(section, NULL);
		size_t at = 0, owner, body;
		GElf_Nhdr note;

		while (data && (at = gelf_getnote(data, at, &note, &owner, &body))) {
			const char *bytes = data->d_buf;

			if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof(NOTE_OWNER) &&
			    !memcmp(bytes + owner, NOTE_OWNER, sizeof(NOTE_OWNER)) &&
			    add_note(object, bytes + body, note.n_descsz, usdts))
				return -ENOMEM;
		}
	}
	return 0;
}
