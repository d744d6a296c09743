// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "target/proc.h"
#include "unit.h"

static void reading_a_target_asks_no_file_for_a_page(void **state)
{
	size_t page = (size_t)getpagesize();
	int proc = open("/proc", O_RDONLY), file = memfd_create("pages", 0);
	unsigned char present[2];
	char *pages, text[8] = "";

	assert_int_equal(ftruncate(file, (off_t)(2 * page)), 0);
	pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	memset(pages, 'x', page);
	assert_int_equal(proc_read_memory(proc, getpid(), (uintptr_t)pages + page - 3, text, 7), 3);
	assert_string_equal(text, "xxx");
	assert_int_equal(mincore(pages, 2 * page, present), 0);
	assert_int_equal(present[1] & 1, 0);
}

UNIT_MAIN(cmocka_unit_test(reading_a_target_asks_no_file_for_a_page))
