// SPDX-License-Identifier: MIT
#include "elf/object.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "util/path.h"

#ifdef __x86_64__
#define OWN_MACHINE EM_X86_64
#else
#define OWN_MACHINE EM_AARCH64
#endif

#define MAX_SEGMENTS 4096
#define MAX_TABLES_SIZE (1ULL << 30)

int open_as_seen_by(int proc, int pid, const char *path)
{
	int root = -1, found, fd = -1;
	struct stat status;
	char link[32];

	snprintf(link, sizeof(link), "%d/root", pid);
	if (pid)
		root = openat(proc, link, O_PATH | O_CLOEXEC);
	found = pid ? path_find_in_root(root, path) : open(path, O_PATH | O_CLOEXEC);
	/* Reopen only a regular file: opening a device or a FIFO can have effects, or block. */
	snprintf(link, sizeof(link), "self/fd/%d", found);
	if (found >= 0 && !fstat(found, &status) && S_ISREG(status.st_mode))
		fd = openat(proc, link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	else if (found >= 0)
		errno = ENOEXEC;
	if (root >= 0)
		close(root);
	if (found >= 0)
		close(found);
	return fd;
}

static bool segment_at(const struct object *object, int index, GElf_Phdr *segment)
{
	return index < MAX_SEGMENTS && gelf_getphdr(object->elf, index, segment);
}

bool object_offset(const struct object *object, u64 address, bool code, u64 *offset)
{
	GElf_Phdr segment;

	for (int i = 0; segment_at(object, i, &segment); i++) {
		*offset = address - segment.p_vaddr + segment.p_offset;
		if (segment.p_type == PT_LOAD && (!code || segment.p_flags & PF_X) &&
		    address - segment.p_vaddr < segment.p_filesz)
			return *offset < (u64)object->status.st_size;
	}
	return false;
}

bool object_address(const struct object *object, u64 offset, bool code, u64 *address)
{
	GElf_Phdr segment;

	for (int i = 0; segment_at(object, i, &segment); i++) {
		/* A mapping starts at the page that the segment starts in. */
		u64 first = segment.p_offset & ~(u64)(getpagesize() - 1);

		*address = offset - segment.p_offset + segment.p_vaddr;
		if (segment.p_type == PT_LOAD && !!(segment.p_flags & PF_X) == code &&
		    offset >= first && offset < segment.p_offset + segment.p_filesz)
			return true;
	}
	return false;
}

bool object_has_code_in(const struct object *object, u64 address, u64 size)
{
	GElf_Phdr segment;

	for (int i = 0; segment_at(object, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    (address - segment.p_vaddr < segment.p_filesz ||
		     segment.p_vaddr - address < size))
			return true;
	return false;
}

size_t object_read_code(const struct object *object, u64 address, u8 *code, size_t size)
{
	u64 offset;
	ssize_t got = object_offset(object, address, true, &offset) ?
			      pread(object->fd, code, size, (off_t)offset) :
			      0;

	return got > 0 ? (size_t)got : 0;
}

Elf_Scn *object_section(const struct object *object, Elf_Scn *after, u32 type, GElf_Shdr *header)
{
	while ((after = elf_nextscn(object->elf, after)))
		if (gelf_getshdr(after, header) && header->sh_type == type)
			break;
	return after;
}

const char *object_section_name(const struct object *object, Elf_Scn *section, GElf_Shdr *header)
{
	const char *name = NULL;
	size_t names;

	if (!elf_getshdrstrndx(object->elf, &names) && gelf_getshdr(section, header))
		name = elf_strptr(object->elf, names, header->sh_name);
	return name ? name : "";
}

Elf_Scn *object_find_section(const struct object *object, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(object->elf, section)))
		if (!strcmp(object_section_name(object, section, header), name))
			break;
	return section;
}

bool object_interpreter(const struct object *object, char path[PATH_MAX])
{
	GElf_Phdr segment;

	for (int i = 0; segment_at(object, i, &segment); i++) {
		ssize_t size;

		if (segment.p_type != PT_INTERP)
			continue;
		size = pread(object->fd, path, min_u64(segment.p_filesz, PATH_MAX - 1),
			     (off_t)segment.p_offset);
		path[size > 0 ? size : 0] = '\0';
		return true;
	}
	return false;
}

static bool dynamic_entry(const struct object *object, s64 tag, size_t nth, GElf_Shdr *header,
			  GElf_Dyn *entry)
{
	Elf_Scn *section = object_section(object, NULL, SHT_DYNAMIC, header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	for (int i = 0; data && gelf_getdyn(data, i, entry) && entry->d_tag != DT_NULL; i++)
		if (entry->d_tag == tag && !nth--)
			return true;
	return false;
}

const char *object_dynamic_text(const struct object *object, s64 tag, size_t nth)
{
	GElf_Shdr header;
	GElf_Dyn entry;

	return dynamic_entry(object, tag, nth, &header, &entry) ?
		       elf_strptr(object->elf, header.sh_link, entry.d_un.d_val) :
		       NULL;
}

u64 object_first_code(const struct object *object)
{
	u64 address = 0, offset;
	GElf_Shdr header;
	GElf_Dyn entry;

	if (!object->library || object->loader)
		address = object->entry;
	else if (dynamic_entry(object, DT_INIT, 0, &header, &entry))
		address = entry.d_un.d_ptr;
	/* Some linkers leave this word zero, for the loader to fill in. */
	else if (!object_section(object, NULL, SHT_INIT_ARRAY, &header) ||
		 header.sh_size < sizeof(address) ||
		 pread(object->fd, &address, sizeof(address), (off_t)header.sh_offset) < 0)
		return 0;
	return address && object_offset(object, address, true, &offset) ? address : 0;
}

size_t count_up_to(const struct vec *sorted, u64 address)
{
	size_t low = 0, high = sorted->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const u64 *)sorted->items[middle] <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool object_same_build(const struct object *a, const struct object *b)
{
	const void *first, *second;
	ssize_t size = dwelf_elf_gnu_build_id(a->elf, &first);

	return size > 0 && dwelf_elf_gnu_build_id(b->elf, &second) == size &&
	       !memcmp(first, second, (size_t)size);
}

static bool is_library(const struct object *object, const GElf_Ehdr *file)
{
	char interpreter[PATH_MAX];
	GElf_Shdr header;
	GElf_Dyn flags;

	if (file->e_type != ET_DYN ||
	    (dynamic_entry(object, DT_FLAGS_1, 0, &header, &flags) && flags.d_un.d_val & DF_1_PIE))
		return false;
	return !object_interpreter(object, interpreter) ||
	       object_dynamic_text(object, DT_SONAME, 0);
}

/*
 * Returns what is wrong with the ELF header, or NULL. This runs before libelf sees the file,
 * because libelf allocates memory for all sections at once.
 */
static const char *header_problem(int fd)
{
	Elf64_Ehdr file;

	if (pread(fd, &file, sizeof(file), 0) != sizeof(file) ||
	    memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
		return "is not an ELF file";
	if (file.e_machine != OWN_MACHINE || file.e_ident[EI_CLASS] != ELFCLASS64 ||
	    file.e_ident[EI_DATA] != ELFDATA2LSB)
		return "is not 64-bit code for this machine's architecture";
	if (file.e_type != ET_EXEC && file.e_type != ET_DYN)
		return "is neither an executable nor a shared library";
	if ((file.e_shoff && !file.e_shnum) || file.e_phnum == PN_XNUM)
		return "has more sections or segments than an ELF header can count";
	return NULL;
}

/* libelf reads a table into memory whole, and a sparse or compressed file can hold a huge one. */
static bool has_huge_tables(const struct object *object)
{
	GElf_Phdr segment;
	GElf_Shdr header;
	u64 size = 0;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_PROGBITS ||
		    header.sh_type == SHT_NOBITS)
			continue;
		size += header.sh_flags & SHF_COMPRESSED && header.sh_type == SHT_STRTAB ?
				MAX_TABLES_SIZE :
				min_u64(header.sh_size, MAX_TABLES_SIZE);
	}
	for (int i = 0; segment_at(object, i, &segment); i++)
		size += segment.p_type == PT_NOTE ? min_u64(segment.p_filesz, MAX_TABLES_SIZE) : 0;
	return size >= MAX_TABLES_SIZE || (object_find_section(object, ".gnu_debuglink", &header) &&
					   header.sh_size > 2UL * PATH_MAX);
}

/* Checks the file and opens it with libelf. Returns what is wrong with it, or NULL. */
static const char *begin_reading(struct object *object, GElf_Ehdr *file)
{
	const char *problem = header_problem(object->fd);
	size_t segments, sections;

	if (problem)
		return problem;
	elf_version(EV_CURRENT);
	/* The file is read, not mapped, or truncating it would kill procstat with SIGBUS. */
	if (!fstat(object->fd, &object->status))
		object->elf = elf_begin(object->fd, ELF_C_READ, NULL);
	if (!object->elf || !gelf_getehdr(object->elf, file) ||
	    elf_getphdrnum(object->elf, &segments) || !segments ||
	    elf_getshdrnum(object->elf, &sections) || (file->e_shoff && !sections))
		return "is a damaged or truncated ELF file";
	return has_huge_tables(object) ? "has tables of symbols and notes past the limit of 1 GiB" :
					 NULL;
}

int object_open(int fd, const char *path, struct object **opened, struct error *error)
{
	struct object *object = calloc(1, sizeof(*object));
	const char *problem;
	GElf_Shdr header;
	GElf_Ehdr file;

	if (!object) {
		close(fd);
		return error_no_memory(error);
	}
	object->fd = fd;
	object->path = strdup(path);
	problem = object->path ? begin_reading(object, &file) : "does not fit in memory";
	if (problem) {
		object_free(object);
		return error_set(error, -ENOEXEC,
				 "name the executable or library that the target runs", "%s %s",
				 path, problem);
	}
	object->entry = file.e_entry;
	object->library = is_library(object, &file);
	object->go = object_find_section(object, ".go.buildinfo", &header) ||
		     object_find_section(object, ".gopclntab", &header) ||
		     object_find_section(object, ".note.go.buildid", &header);
	*opened = object;
	return 0;
}

void object_free(void *item)
{
	for (struct object *object = item, *debug; object; object = debug) {
		debug = object->debug;
		vec_clear(&object->symbols, free);
		vec_clear(&object->unwind_ranges, free);
		if (object->unwind_rules)
			dwarf_cfi_end(object->unwind_rules);
		elf_end(object->elf);
		close(object->fd);
		free(object->path);
		free(object);
	}
}
