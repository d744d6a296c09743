// SPDX-License-Identifier: MIT
#include "runtimes/discover.h"

#include <unistd.h>

#include "elf/mapped.h"
#include "elf/symtab.h"
#include "runtimes/go.h"
#include "runtimes/java.h"
#include "runtimes/node.h"
#include "runtimes/postgres.h"
#include "runtimes/python.h"
#include "util/text.h"

#define OPENING_BLOCKS 1024
#define REMEMBERED_FILES 1024
#define MAX_CANDIDATES 8

static const struct runtime_ops *const runtimes[RUNTIME_KINDS] = {
	[RUNTIME_PYTHON] = &python_ops, [RUNTIME_POSTGRES] = &postgres_ops,
	[RUNTIME_JAVA] = &java_ops,	[RUNTIME_GO] = &go_ops,
	[RUNTIME_NODE] = &node_ops,
};

/* Go exports nothing, so its one "symbol" is the section in which it keeps its goroutines' list. */
static bool identify_as(const struct object *object, enum runtime_kind kind,
			struct runtime_file *file)
{
	const char *const *names = runtimes[kind]->symbols;
	GElf_Shdr section;

	if (kind == RUNTIME_GO) {
		if (!object->go || !object_find_section(object, names[0], &section))
			return false;
		file->symbols[0] = (struct data_symbol){ section.sh_addr, section.sh_size };
		return true;
	}
	for (size_t i = 0; names[i] && (!i || file->symbols[0].address); i++)
		file->symbols[i].address =
			object_exported_data(object, names[i], &file->symbols[i].size);
	return file->symbols[0].address;
}

bool runtime_identify(const struct object *object, struct runtime_file *file)
{
	GElf_Phdr segment;

	*file = (struct runtime_file){ .code_start = ~0ULL };
	for (enum runtime_kind kind = RUNTIME_NONE + 1; !file->kind && kind < RUNTIME_KINDS; kind++)
		file->kind = identify_as(object, kind, file) ? kind : RUNTIME_NONE;
	snprintf(file->name, sizeof(file->name), "%s", text_basename(object->path));
	for (int i = 0; file->kind && gelf_getphdr(object->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		file->code_start = min_u64(file->code_start, segment.p_vaddr);
		file->code_end = max_u64(file->code_end, segment.p_vaddr + segment.p_memsz);
	}
	return file->kind;
}

/* In the reader: a server's hundreds of processes all run one file. */
static const struct runtime_file *identify_once(const struct object *object)
{
	static struct map known;
	const struct stat *status = &object->status;
	u64 key = status->st_dev << 32 ^ status->st_ino;
	u64 changed = (u64)status->st_ctim.tv_sec << 30 ^ (u64)status->st_ctim.tv_nsec;
	struct runtime_file *file = map_get(&known, key, changed);

	if (file)
		return file;
	if (known.count >= REMEMBERED_FILES)
		map_clear(&known, free);
	file = map_find_or_add(&known, key, changed, NULL, sizeof(*file));
	if (file)
		runtime_identify(object, file);
	return file;
}

/* A mapping of code that may be a runtime's. */
struct candidate {
	int tid;
	union {
		struct mapping mapping;
		char room[sizeof(struct mapping) + PATH_MAX];
	};
};

/* A job for the reader. It replies with a struct runtime_file, or returns -ENOENT. */
static int identify_mapped(int proc, const void *request, FILE *out)
{
	const struct candidate *candidate = request;
	const struct mapping *mapping = &candidate->mapping;
	int fd = mapped_open(proc, candidate->tid, mapping), result = -ENOENT;
	const struct runtime_file *known;
	char path[PATH_MAX];
	struct object *object;
	u64 address;

	mapped_path(proc, candidate->tid, mapping, path);
	if (fd < 0 && !mapped_is_deleted(mapping))
		fd = open_as_seen_by(proc, candidate->tid, path);
	if (fd < 0 || object_open(fd, path, &object, NULL))
		return -ENOENT;
	known = identify_once(object);
	if (known && known->kind && object_address(object, mapping->offset, true, &address)) {
		struct runtime_file file = *known;
		u64 bias = mapping->start - address;

		file.code_start += bias;
		file.code_end += bias;
		for (size_t i = 0; i < MAX_RUNTIME_SYMBOLS; i++)
			file.symbols[i].address += file.symbols[i].address ? bias : 0;
		fwrite(&file, sizeof(file), 1, out);
		result = 0;
	}
	object_free(object);
	return result;
}

/* V8 maps some of its file's code a second time, and the real mapping is followed by the data. */
static bool is_loaded_there(const struct vec *mappings, size_t at)
{
	const struct mapping *code = mappings->items[at];
	const struct mapping *next = at + 1 < mappings->count ? mappings->items[at + 1] : NULL;

	return code->executable && code->inode && next && next->inode == code->inode &&
	       !next->executable;
}

/* A job for the reader. It lists the executable, and the libraries that have a runtime's name. */
static int list_candidates(int proc, const void *pid, FILE *out)
{
	static const char *const libraries[] = { "libpython3", "libjvm.so", "libnode.so", NULL };
	struct candidate candidate = { mappings_live_thread(proc, *(const int *)pid) };
	char link[32], program[PATH_MAX] = "";
	struct vec mappings = { 0 };
	int result = mappings_read(proc, candidate.tid, &mappings), room = MAX_CANDIDATES;

	snprintf(link, sizeof(link), "%d/exe", candidate.tid);
	if (!result && readlinkat(proc, link, program, sizeof(program) - 1) < 0)
		result = -errno;
	for (size_t at = 0; !result && room && at < mappings.count; at++) {
		const struct mapping *mapping = mappings.items[at];

		if (!is_loaded_there(&mappings, at) || strlen(mapping->path) >= PATH_MAX ||
		    (strcmp(mapping->path, program) != 0 &&
		     !text_starts_any(text_basename(mapping->path), libraries)))
			continue;
		memcpy(candidate.room, mapping, sizeof(*mapping) + strlen(mapping->path) + 1);
		fwrite(&candidate, sizeof(candidate), 1, out);
		room--;
	}
	vec_clear(&mappings, free);
	return result;
}

int runtime_open(struct runtime_store *store, const struct runtime_file *file, int pid,
		 struct runtime **opened)
{
	const struct runtime_ops *ops = runtimes[file->kind];
	struct runtime *runtime = calloc(1, sizeof(*runtime) + ops->state_size);

	*opened = NULL;
	if (!runtime)
		return -ENOMEM;
	runtime->ops = ops;
	runtime->store = store;
	runtime->serial = ++store->serials;
	runtime->pid = pid;
	runtime->file = *file;
	runtime->layout.label.kind = (u8)file->kind;
	runtime->state = runtime + 1;
	memory_forget(&store->memory);
	runtime_store_begin(store, OPENING_BLOCKS);
	if (ops->open(runtime))
		*opened = runtime;
	else
		runtime_free(runtime);
	return 0;
}

/* Each file is a task of its own, so that a stall is put down to its file system. */
int runtime_discover(struct runtime_store *store, int pid, struct runtime **runtime)
{
	struct reader_task task = { list_candidates, &pid, sizeof(pid), READER_PROCESS(pid),
				    "a process's memory map" };
	struct reply list, file = { 0 };
	int result = reader_run(store->memory.reader, &task, &list);

	*runtime = NULL;
	for (size_t at = 0; result != -ENOMEM && !file.size && at < list.size;
	     at += sizeof(struct candidate)) {
		const struct candidate *one = (const void *)(list.bytes + at);

		task = (struct reader_task){ identify_mapped, one, sizeof(*one),
					     one->mapping.device, one->mapping.path };
		result = reader_run(store->memory.reader, &task, &file);
		if (!result)
			result = runtime_open(store, (const void *)file.bytes, pid, runtime);
	}
	free(list.bytes);
	free(file.bytes);
	return result == -ENOMEM ? result : 0;
}

void runtime_free(struct runtime *runtime)
{
	if (runtime && runtime->ops->release)
		runtime->ops->release(runtime);
	free(runtime);
}
