// SPDX-License-Identifier: MIT
#include "profile/extract.h"

#include <unistd.h>

#include "profile/plt.h"
#include "elf/debuginfo.h"
#include "elf/unwind.h"
#include "runtimes/discover.h"
#include "util/text.h"

#define LARGEST_TABLE (256U << 20)
#define MOST_CODE (1U << 30) /* calls are looked for in this much of a file */
#define MAX_CALLS (4 << 20)
#define MAX_SEGMENTS 4096
#define BLOCK_SIZE 65536
#ifdef __x86_64__
#define CALL_SIZE 5
#else
#define CALL_SIZE 4
#endif

/* The sections of the extract's ELF file. */
enum {
	NO_SECTION,
	SECTION_NAMES,
	EH_FRAME,
	EH_FRAME_HDR,
	DEBUG_FRAME,
	SECTIONS
};

static const char section_names[SECTIONS][16] = { "", ".shstrtab", ".eh_frame", ".eh_frame_hdr",
						  ".debug_frame" };

/* Pads the stream so that any structure can begin here, and returns the offset. */
static u64 align(FILE *out)
{
	for (long at = ftell(out); at > 0 && at % 8; at++)
		fputc(0, out);
	return (u64)ftell(out);
}

static struct extract_part part_since(FILE *out, u64 offset)
{
	return (struct extract_part){ offset, (u64)ftell(out) - offset };
}

/* The bytes of the section @name, unpacked if need be, or NULL. @object may be NULL. */
static Elf_Data *read_table(const struct object *object, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = object ? object_find_section(object, name, header) : NULL;
	Elf_Data *data;
	GElf_Chdr packed;

	if (!section || header->sh_size > LARGEST_TABLE)
		return NULL;
	if (header->sh_flags & SHF_COMPRESSED &&
	    (!gelf_getchdr(section, &packed) || packed.ch_size > LARGEST_TABLE ||
	     elf_compress(section, 0, 0) < 0))
		return NULL;
	data = elf_getdata(section, NULL);
	return data && data->d_buf ? data : NULL;
}

/*
 * Go's .debug_frame is left out. It does not restore the frame pointer, and it loses its way where
 * the runtime changes stacks, which frame pointers do not.
 */
static Elf_Data *find_table(const struct object *object, int index, GElf_Shdr *header)
{
	Elf_Data *data;

	if (index == DEBUG_FRAME && object->go)
		return NULL;
	data = read_table(object, section_names[index], header);
	return data || index != DEBUG_FRAME ?
		       data :
		       read_table(object->debug, section_names[index], header);
}

/* The file's layout: its header, the section headers, the segment headers, and the sections. */
static void write_elf(const struct object *object, FILE *out)
{
	Elf_Data names = { .d_buf = (void *)section_names, .d_size = sizeof(section_names) };
	const Elf_Data *tables[SECTIONS] = { [SECTION_NAMES] = &names };
	Elf64_Shdr sections[SECTIONS] = { 0 };
	Elf64_Ehdr file = *elf64_getehdr(object->elf);
	const Elf64_Phdr *segments = elf64_getphdr(object->elf);
	u64 offset;

	file.e_shoff = sizeof(file);
	file.e_shentsize = sizeof(*sections);
	file.e_shnum = SECTIONS;
	file.e_shstrndx = SECTION_NAMES;
	file.e_phoff = file.e_shoff + sizeof(sections);
	file.e_phentsize = sizeof(*segments);
	file.e_phnum = segments ? (u16)min_u64(file.e_phnum, MAX_SEGMENTS) : 0;
	offset = file.e_phoff + file.e_phnum * sizeof(*segments);
	for (int i = SECTION_NAMES; i < SECTIONS; i++) {
		GElf_Shdr header = { 0 };

		if (i != SECTION_NAMES)
			tables[i] = find_table(object, i, &header);
		if (!tables[i])
			continue;
		sections[i] =
			(Elf64_Shdr){ .sh_name = (u32)(i * sizeof(*section_names)),
				      .sh_type = i == SECTION_NAMES ? SHT_STRTAB : SHT_PROGBITS,
				      .sh_addr = header.sh_addr,
				      .sh_offset = offset,
				      .sh_size = tables[i]->d_size };
		offset += (tables[i]->d_size + 7) & ~7ULL;
	}
	fwrite(&file, sizeof(file), 1, out);
	fwrite(sections, sizeof(sections), 1, out);
	if (segments)
		fwrite(segments, sizeof(*segments), file.e_phnum, out);
	for (int i = 0; i < SECTIONS; i++) {
		if (tables[i])
			fwrite(tables[i]->d_buf, 1, tables[i]->d_size, out);
		align(out);
	}
}

/*
 * A static program has the C library among its own functions. Most of the library's functions have
 * an alias that begins with two underscores; these are the ones that can sleep and may have none.
 */
static bool is_c_library_name(const char *name, bool is_static)
{
	static const char sleepers[] =
		"accept accept4 clock_nanosleep close cnd_timedwait cnd_wait connect "
		"copy_file_range epoll_pwait epoll_wait fallocate fclose fcntl fdatasync fflush "
		"fgetc fgets flock fopen fprintf fputc fputs fread fscanf fstat fsync ftruncate "
		"fwrite getaddrinfo getc getchar getdelim getline getrandom ioctl lockf lstat "
		"mkdir mq_receive mq_send mq_timedreceive mq_timedsend msgrcv msgsnd msync "
		"mtx_lock mtx_timedlock nanosleep open openat pause pclose poll posix_spawn ppoll "
		"pread preadv printf pselect putc putchar puts pwrite pwritev read readdir readv "
		"recv recvfrom recvmmsg recvmsg rename scanf select sem_timedwait sem_wait semop "
		"semtimedop send sendfile sendmmsg sendmsg sendto sigsuspend sigtimedwait sigwait "
		"sigwaitinfo sleep splice stat sync syncfs syscall system thrd_join thrd_sleep "
		"unlink usleep vfork vfprintf vfscanf wait wait3 wait4 waitid waitpid write writev";

	return text_starts(name, "__") || (is_static && text_lists(sleepers, name, strlen(name)));
}

static int by_address(const void *first, const void *second)
{
	const struct extract_function *a = first, *b = second;

	return (a->address > b->address) - (a->address < b->address);
}

static struct extract_function write_name(const struct symbol *symbol, u64 names, FILE *out)
{
	u32 name = (u32)((u64)ftell(out) - names);

	fwrite(symbol->name, 1, strlen(symbol->name) + 1, out);
	return (struct extract_function){ symbol->address, symbol->size, name };
}

/* Of the names for one function, the one that a programmer would use is the first. */
static int write_functions(const struct object *object, const struct vec *stubs,
			   struct extract *extract, FILE *out)
{
	struct extract_function *functions =
		calloc(object->symbols.count + stubs->count + 1, sizeof(*functions));
	char interpreter[PATH_MAX];
	bool is_static = !object->library && !object_interpreter(object, interpreter);
	const struct symbol *symbol;
	u64 offset = align(out);
	size_t count = 0;

	if (!functions)
		return -ENOMEM;
	vec_for_each(symbol, &object->symbols) {
		if (!count || functions[count - 1].address != symbol->address)
			functions[count++] = write_name(symbol, offset, out);
		functions[count - 1].size = max_u64(functions[count - 1].size, symbol->size);
		functions[count - 1].in_c_library |=
			is_c_library_name(symbol->name, is_static && !object->go);
	}
	vec_for_each(symbol, stubs) {
		functions[count] = write_name(symbol, offset, out);
		functions[count++].is_stub = true;
	}
	extract->names = part_since(out, offset);
	qsort(functions, count, sizeof(*functions), by_address);
	for (size_t i = 1; i < count; i++)
		functions[i - 1].size = min_u64(functions[i - 1].size,
						functions[i].address - functions[i - 1].address);
	offset = align(out);
	fwrite(functions, sizeof(*functions), count, out);
	extract->functions = part_since(out, offset);
	free(functions);
	return 0;
}

/*
 * Finds the next bytes from *@at on that look like a direct call, in the @size bytes of @code that
 * are at @address. Returns false if there are none; otherwise sets @at and @target.
 */
static bool next_call(const u8 *code, u64 size, u64 address, u64 *at, u64 *target)
{
	s32 word;

#ifdef __x86_64__
	const u8 *call = *at + CALL_SIZE <= size ?
				 memchr(code + *at, 0xe8, size - *at - CALL_SIZE + 1) :
				 NULL;

	if (!call)
		return false;
	*at = (u64)(call - code);
	memcpy(&word, call + 1, sizeof(word));
	*target = address + *at + CALL_SIZE + (u64)(s64)word;
	return true;
#else
	for (*at += -(address + *at) % CALL_SIZE; *at + CALL_SIZE <= size; *at += CALL_SIZE) {
		memcpy(&word, code + *at, sizeof(word));
		*target = address + *at + (u64)((s64)(s32)((u32)word << 6) / 16);
		if ((u32)word >> 26 == 0x25)
			return true;
	}
	return false;
#endif
}

/* Bytes that only look like a call do no harm, because no return address follows them. */
static void write_calls_in(const struct object *object, const GElf_Phdr *segment, u64 *room,
			   FILE *out)
{
	u8 code[BLOCK_SIZE + CALL_SIZE - 1];

	for (u64 at = 0; at < segment->p_filesz && segment->p_offset + at < MOST_CODE;
	     at += BLOCK_SIZE) {
		ssize_t size =
			pread(object->fd, code, min_u64(sizeof(code), segment->p_filesz - at),
			      (off_t)(segment->p_offset + at));

		if (size < CALL_SIZE)
			return;
		for (u64 i = 0, target;
		     *room && next_call(code, (u64)size, segment->p_vaddr + at, &i, &target); i++) {
			u64 address = segment->p_vaddr + at + i;
			struct extract_call call;

			if (target - segment->p_vaddr >= segment->p_filesz ||
			    unwind_range_at(object, target))
				continue;
			call.last_byte = (u32)(segment->p_offset + at + i + CALL_SIZE - 1);
			call.distance = (s32)(target - (address + CALL_SIZE - 1));
			fwrite(&call, sizeof(call), 1, out);
			--*room;
		}
	}
}

/* Segments that overlap or are out of order are skipped, so the calls are sorted. */
static void write_calls(const struct object *object, FILE *out)
{
	u64 room = MAX_CALLS, done = 0;
	GElf_Phdr segment;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(object->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) ||
		    segment.p_offset < done || segment.p_offset >= MOST_CODE)
			continue;
		write_calls_in(object, &segment, &room, out);
		done = segment.p_offset + min_u64(segment.p_filesz, MOST_CODE);
	}
}

int extract_write(struct object *object, int proc, FILE *out)
{
	struct extract extract = { .entry = object->entry,
				   .go = object->go,
				   .has_runtime =
					   runtime_identify(object, &(struct runtime_file){ 0 }),
				   .status = object->status };
	struct vec stubs = { 0 };
	GElf_Shdr header;
	u64 offset;
	int result;

	if (object_read_symbols(object, proc) || unwind_read(object))
		return -ENOMEM;
	/* A file that has kept its symbols can still have given its .debug_frame away. */
	if (!object->debug && !object->stripped &&
	    !object_find_section(object, ".debug_frame", &header))
		object->debug = object_open_debug(object, proc);
	write_elf(object, out);
	extract.elf = part_since(out, 0);
	result = plt_read(object, &stubs);
	if (!result)
		result = write_functions(object, &stubs, &extract, out);
	vec_clear(&stubs, free);
	offset = align(out);
	write_calls(object, out);
	extract.calls = part_since(out, offset);
	snprintf(extract.path, sizeof(extract.path), "%s", object->path);
	align(out);
	fwrite(&extract, sizeof(extract), 1, out);
	return result;
}
