// SPDX-License-Identifier: MIT
/*
 * Attaches empty programs, says "ready", and waits for a signal.
 *
 *   floor OBJECT PROGRAM...
 *   floor OBJECT --uprobes FILE FUNCTION return|exit     the exit is the symbol FUNCTION_exit
 */
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "bpf/host/features.h"
#include "elf/symtab.h"

static u64 offset_of(const char *path, const char *name)
{
	const struct symbol *symbol;
	struct object *object;
	struct error error;
	u64 offset = 0;

	if (object_open(open_as_seen_by(open("/proc", O_PATH), 0, path), path, &object, &error) ||
	    object_read_symbols(object, -1))
		exit(1);
	vec_for_each(symbol, &object->symbols) {
		if (!strcmp(symbol->name, name))
			object_offset(object, symbol->address, true, &offset);
	}
	return offset;
}

/* By the same means as procstat. */
static bool attach_uprobe(const struct bpf_program *program, const char *path, const char *name,
			  bool on_return)
{
	u64 offset = offset_of(path, name);

	if (!feature_uprobe_multi(false))
		return bpf_program__attach_uprobe(program, on_return, -1, path, offset);
	return uprobe_multi_attach(bpf_program__fd(program),
				   &(struct uprobe_batch){ path, &offset, .count = 1,
							   .on_return = on_return }) >= 0;
}

static bool attach_pair(const struct bpf_program *program, char **words)
{
	bool on_return = !strcmp(words[2], "return");
	char end[256];

	snprintf(end, sizeof(end), "%s%s", words[1], on_return ? "" : "_exit");
	return attach_uprobe(program, words[0], words[1], false) &&
	       attach_uprobe(program, words[0], end, on_return);
}

int main(int argc, char **argv)
{
	struct bpf_object *object = argc > 2 ? bpf_object__open(argv[1]) : NULL;
	struct bpf_program *probe =
		object ? bpf_object__find_program_by_name(object, "probe") : NULL;
	bool uprobes = argc == 6 && !strcmp(argv[2], "--uprobes");
	struct bpf_program *each;

	if (probe && feature_uprobe_multi(false))
		bpf_program__set_expected_attach_type(probe, ATTACH_UPROBE_MULTI);
	/* Only those that are asked for, because an older kernel lacks some of the hooks. */
	if (probe)
		bpf_object__for_each_program(each, object)
			bpf_program__set_autoload(each, each == probe);
	for (int i = 2; probe && !uprobes && i < argc; i++) {
		each = bpf_object__find_program_by_name(object, argv[i]);
		if (each)
			bpf_program__set_autoload(each, true);
	}
	if (!probe || bpf_object__load(object) || (uprobes && !attach_pair(probe, argv + 3)))
		return 1;
	for (int i = 2; !uprobes && i < argc; i++) {
		const struct bpf_program *program =
			bpf_object__find_program_by_name(object, argv[i]);

		if (!program || !bpf_program__attach(program))
			return 1;
	}
	puts("ready");
	fflush(stdout);
	pause();
	return 0;
}
