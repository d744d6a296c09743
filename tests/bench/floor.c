// SPDX-License-Identifier: MIT
/* floor OBJECT PROGRAM...: attaches those programs, says "ready", and waits for a signal. */
#include <bpf/libbpf.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct bpf_object *object = argc > 2 ? bpf_object__open(argv[1]) : NULL;

	if (!object || bpf_object__load(object))
		return 1;
	for (int i = 2; i < argc; i++) {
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
