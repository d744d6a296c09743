// SPDX-License-Identifier: MIT
#ifdef __x86_64__

#include "symbols/disassembler.h"

#include <dlfcn.h>

#define TEXT_OF(number) #number
#define LIBRARY(major) "libcapstone.so." TEXT_OF(major)

#ifdef STATIC_BUILD
#define load_library() ((void *)1)
#define function_of(library, name) name
#else
#define load_library() dlopen(LIBRARY(CS_API_MAJOR), RTLD_NOW)
#define function_of(library, name) ((typeof(name) *)dlsym(library, #name))
#endif

const struct disassembler *disassembler_load(void)
{
	static struct disassembler tool;
	void *library;

	if (tool.result)
		return &tool;
	library = load_library();
	if (!library || function_of(library, cs_open)(CS_ARCH_X86, CS_MODE_64, &tool.handle))
		return NULL;
	function_of(library, cs_option)(tool.handle, CS_OPT_DETAIL, CS_OPT_ON);
	tool.next = function_of(library, cs_disasm_iter);
	tool.in_group = function_of(library, cs_insn_group);
	tool.result = function_of(library, cs_malloc)(tool.handle);
	return tool.result ? &tool : NULL;
}

#endif
