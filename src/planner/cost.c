// SPDX-License-Identifier: MIT
#include "planner/cost.h"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#ifdef __x86_64__

#define EXIT_OFFSET 3

/*
 * An exit probe goes at EXIT_OFFSET, and takes the same kind of trap as the entry probe. The kernel
 * emulates a push and a nop, and single-steps a mov and a ret.
 */
__asm__(".pushsection .text\n"
	"cost_stepped_exits: mov %rdi, %rax; ret\n"
	"cost_stepped_return: mov %rdi, %rax; ret\n"
	"cost_emulated_exits: push %rbp; pop %rbp; nop; nop; ret\n"
	"cost_emulated_return: push %rbp; pop %rbp; nop; nop; ret\n"
	".popsection");

#else

#define EXIT_OFFSET 4

/* As for x86-64. Here the kernel emulates an adr and a ret, and single-steps a mov. */
__asm__(".pushsection .text\n"
	".balign 4\n"
	"cost_stepped_exits: mov x1, x0; mov x1, x0; ret\n"
	"cost_stepped_return: mov x1, x0; ret\n"
	"cost_emulated_exits: adr x1, .; ret\n"
	"cost_emulated_return: adr x1, .; ret\n"
	".popsection");

#endif

__attribute__((visibility("hidden"))) void cost_stepped_exits(void), cost_stepped_return(void),
	cost_emulated_exits(void), cost_emulated_return(void);

/*
 * A callback for dl_iterate_phdr(), which lists procstat's executable first. It converts the
 * address in @context to an offset in that file.
 */
static int find_offset(struct dl_phdr_info *loaded, size_t size, void *context)
{
	u64 *place = context, address = *place - loaded->dlpi_addr;

	for (const ElfW(Phdr) *segment = loaded->dlpi_phdr;
	     segment < loaded->dlpi_phdr + loaded->dlpi_phnum; segment++)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			*place = address - segment->p_vaddr + segment->p_offset;
	return 1;
}

static int add_own(struct planner *planner, enum trap_kind entry_trap, bool return_probe)
{
	static void (*const codes[2][2])(void) = {
		[TRAP_EMULATED] = { cost_emulated_exits, cost_emulated_return },
		[TRAP_STEPPED] = { cost_stepped_exits, cost_stepped_return },
	};
	void (*code)(void) = codes[entry_trap][return_probe];
	u64 cookie = planner->plan->functions.count | HIT_OWN;
	struct probe probe = { .kind = PROBE_USER, .file = planner->own_file };
	struct function *function;

	if (planner->costs[entry_trap][return_probe])
		return 0;
	function = vec_push_new(&planner->plan->functions, sizeof(*function));
	if (!function)
		return -ENOMEM;
	*function = (struct function){ .own = true,
				       .code = code,
				       .traps = { entry_trap,
						  return_probe ? TRAP_RETURN : entry_trap } };
	planner->costs[entry_trap][return_probe] = (u32)planner->plan->functions.count;
	probe.offset = (uintptr_t)code;
	dl_iterate_phdr(find_offset, &probe.offset);
	probe.cookie = cookie | HIT_ENTER;
	if (plan_add_probe(planner->plan, probe))
		return -ENOMEM;
	probe.on_return = return_probe;
	probe.offset += return_probe ? 0 : EXIT_OFFSET;
	probe.cookie = cookie | HIT_LEAVE | (return_probe ? HIT_RETURNED : 0);
	return plan_add_probe(planner->plan, probe);
}

int planner_cost_of(struct planner *planner, enum trap_kind entry_trap, bool return_probe,
		    u32 *function)
{
	int own = planner->own_file ?
			  -1 :
			  openat(planner->scope->proc, "self/exe", O_RDONLY | O_CLOEXEC);

	if (own >= 0) {
		planner->own_file = plan_add_file(planner->plan, own, "procstat", FILE_OWN);
		close(own);
	}
	*function = NO_FUNCTION;
	if (!planner->own_file)
		return 0;
	if (add_own(planner, entry_trap, false) || add_own(planner, entry_trap, return_probe))
		return -ENOMEM;
	*function = planner->costs[entry_trap][return_probe] - 1;
	return 0;
}
