// SPDX-License-Identifier: MIT
#include "symbols/disassembler.h"

#include <dlfcn.h>

#define TEXT_OF(number) #number
#define LIBRARY(major) "libcapstone.so." TEXT_OF(major)

const struct disassembler *disassembler_load(void)
{
	static struct disassembler loaded;
	void *library = loaded.close ? NULL : dlopen(LIBRARY(CS_API_MAJOR), RTLD_NOW);

	if (library)
		loaded = (struct disassembler){
			dlsym(library, "cs_open"),	 dlsym(library, "cs_option"),
			dlsym(library, "cs_malloc"),	 dlsym(library, "cs_disasm_iter"),
			dlsym(library, "cs_insn_group"), dlsym(library, "cs_free"),
			dlsym(library, "cs_close"),
		};
	return loaded.close ? &loaded : NULL;
}
