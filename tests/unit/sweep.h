/* SPDX-License-Identifier: MIT */
/* Running the search for exits over a few bytes of code, which are given a file of their own. */
#pragma once

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "elf/sweep.h"
#include "unit.h"

#define BASE 0x10000

static inline struct object *object_with(const void *code, size_t size)
{
	struct {
		Elf64_Ehdr file;
		Elf64_Phdr segment;
	} head = {
		{ .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		  .e_type = ET_EXEC,
		  .e_machine = OWN_ARCHITECTURE == &arm64_code ? EM_AARCH64 : EM_X86_64,
		  .e_phoff = sizeof(Elf64_Ehdr),
		  .e_phentsize = sizeof(Elf64_Phdr),
		  .e_phnum = 1 },
		{ PT_LOAD, PF_R | PF_X, sizeof(head), BASE, BASE, size, size },
	};
	int fd = memfd_create("code", 0);
	struct object *object = NULL;
	struct error error;

	assert_int_equal(write(fd, &head, sizeof(head)), sizeof(head));
	assert_int_equal(write(fd, code, size), size);
	assert_int_equal(object_open(fd, "code", &object, &error), 0);
	return object;
}

static inline struct exits search(const struct architecture *architecture, const void *code,
				  size_t size, bool go)
{
	struct object *object = object_with(code, size);
	struct sweep sweep = { .object = object, .architecture = architecture, .go = go };

	assert_int_equal(sweep_function(&sweep, BASE, size), 0);
	sweep_release(&sweep);
	object_free(object);
	return sweep.exits;
}

/* @expected has a bit for each exit, at its offset in units of @unit bytes. */
static inline void assert_exits_at(struct exits exits, u64 unit, u64 expected)
{
	const struct exit_site *site;
	u64 found = 0;

	assert_null(exits.rejection);
	vec_for_each(site, &exits.sites)
		found |= 1ULL << (site->address - BASE) / unit;
	vec_clear(&exits.sites, free);
	assert_int_equal(found, expected);
}

static inline void assert_rejected(struct exits exits)
{
	assert_int_equal(exits.sites.count, 0);
	assert_non_null(exits.rejection);
}
