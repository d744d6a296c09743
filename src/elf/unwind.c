// SPDX-License-Identifier: MIT
#include "elf/unwind.h"

#include <dwarf.h>
#include <string.h>

#include "account/probe.h"
#include "util/text.h"

#define LARGEST_TABLE (256U << 20)
#define USUAL_ENCODING (DW_EH_PE_pcrel | DW_EH_PE_sdata4)

#ifdef __x86_64__
#define DWARF_STACK_POINTER 7
#else
#define DWARF_STACK_POINTER 31
#endif

struct table {
	const unsigned char *identity; /* the ELF header's e_ident */
	Elf_Data *data;
	u64 address;
};

/*
 * Whether the FDEs that use @cie encode addresses as every compiler's small code model does. The
 * encoding is the data of the augmentation letter R, which comes last of the letters that have
 * data.
 */
static bool has_usual_encoding(const Dwarf_CIE *cie)
{
	return strchr(cie->augmentation, 'R') && cie->augmentation_data_size &&
	       cie->augmentation_data[cie->augmentation_data_size - 1] == USUAL_ENCODING;
}

/* libdw only locates an FDE's bytes. Its first two words, the start and size, are decoded here. */
static int add_range(struct object *object, const struct table *table, const Dwarf_FDE *fde)
{
	struct {
		s32 distance;
		u32 size;
	} head;
	const struct vec *ranges = &object->unwind_ranges;
	struct unwind_range *range,
		*before = ranges->count ? ranges->items[ranges->count - 1] : NULL;
	Dwarf_CFI_Entry common;
	Dwarf_Off unused;

	if (fde->end - fde->start < (ptrdiff_t)sizeof(head) ||
	    dwarf_next_cfi(table->identity, table->data, true, fde->CIE_pointer, &unused,
			   &common) ||
	    !dwarf_cfi_cie_p(&common) || !has_usual_encoding(&common.cie))
		return 0;
	memcpy(&head, fde->start, sizeof(head));
	range = vec_push_new(&object->unwind_ranges, sizeof(*range));
	if (!range)
		return -ENOMEM;
	*range = (struct unwind_range){
		.address = table->address + (u64)(fde->start - (const u8 *)table->data->d_buf) +
			   (u64)(s64)head.distance,
		.size = head.size,
		.has_handlers = strchr(common.cie.augmentation, 'L'),
	};
	if (before)
		before->next = range->address;
	return 0;
}

/* libelf reads a section into memory whole, so a huge one is not used. */
static bool has_huge_table(const struct object *object)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
		const char *name = object_section_name(object, section, &header);

		if (text_starts(name, ".eh_frame") && header.sh_size > LARGEST_TABLE)
			return true;
	}
	return false;
}

int unwind_read(struct object *object)
{
	struct table table = { (const unsigned char *)elf_getident(object->elf, NULL) };
	Dwarf_CFI_Entry entry;
	Elf_Scn *section;
	GElf_Shdr header;
	int result = 0;

	if (object->unwind_read)
		return 0;
	object->unwind_read = true;
	section = object_find_section(object, ".eh_frame", &header);
	if (!section || has_huge_table(object))
		return 0;
	table.data = elf_rawdata(section, NULL);
	table.address = header.sh_addr;
	if (!table.data || !table.data->d_buf)
		return 0;
	for (Dwarf_Off at = 0, next;
	     !result && !dwarf_next_cfi(table.identity, table.data, true, at, &next, &entry);
	     at = next)
		if (!dwarf_cfi_cie_p(&entry))
			result = add_range(object, &table, &entry.fde);
	vec_sort_by(&object->unwind_ranges, struct unwind_range, address, vec_ascending);
	object->unwind_rules = dwarf_getcfi_elf(object->elf);
	return result;
}

const struct unwind_range *unwind_range_at(const struct object *object, u64 address)
{
	size_t count = count_up_to(&object->unwind_ranges, address);
	const struct unwind_range *last = count ? object->unwind_ranges.items[count - 1] : NULL;

	return last && address - last->address < last->size ? last : NULL;
}

bool unwind_has_frame(const struct object *object, u64 address)
{
	Dwarf_Frame *rules;
	bool has_frame;
	Dwarf_Op *cfa;
	size_t count;

	if (!object->unwind_rules || dwarf_cfi_addrframe(object->unwind_rules, address, &rules))
		return false;
	/* With no frame, only the return address lies between the stack pointer and the caller. */
	has_frame = !dwarf_frame_cfa(rules, &cfa, &count) && count &&
		    (count > 1 || cfa->atom != DW_OP_bregx || cfa->number != DWARF_STACK_POINTER ||
		     cfa->number2 != RETURN_ADDRESS_SIZE);
	free(rules);
	return has_frame;
}
