// SPDX-License-Identifier: MIT
#ifdef __x86_64__

#include "symbols/disassembler.h"

#include <dlfcn.h>

#define TEXT_OF(number) #number
#define LIBRARY(major) "libcapstone.so." TEXT_OF(major)

const struct disassembler *disassembler_load(void)
{
#ifdef STATIC_BUILD
	static const struct disassembler linked = {
		cs_open, cs_option, cs_malloc, cs_disasm_iter, cs_insn_group, cs_free, cs_close,
	};

	return &linked;
#else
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
#endif
}

#endif
