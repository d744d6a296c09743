// SPDX-License-Identifier: MIT
/* The readers of runtimes, on made-up memory. */
#include "made_up_process.h"
#include "records/stack.h"
#include "runtimes/python_lines.h"
#include "unit.h"
#include "util/text.h"

#define AT(word) (HEAP + (word) * sizeof(u64))

static void assert_lines(u32 minor, const char *bytes, size_t size, const u32 lines[4])
{
	struct line_table lines_of = { (const u8 *)bytes, size, 10, minor };

	for (u64 i = 0; i < 4; i++)
		assert_int_equal(python_line_at(&lines_of, 2 * i), lines[i]);
}

static void each_form_of_line_table_goes_forward_and_back(void **state)
{
	assert_lines(9, "\x00\x01\x02\x05\x04\xfd", 6, (u32[]){ 11, 16, 16, 13 });
	assert_lines(10, "\x02\x01\x02\x80\x02\xff", 6, (u32[]){ 11, 0, 10, 0 });
	/* One line on; 100 lines on, in two bytes; no location; 3 lines back. */
	assert_lines(11, "\xd8\x04\x05\xe8\x48\x03\xf8\xe8\x07", 9, (u32[]){ 11, 111, 0, 108 });
}

/* A function of Python 3.12. Returns what BPF would capture of a frame that runs it. */
static struct captured_frame make_function(const char *name, const char *path)
{
	const char *texts[] = { path, name };

	memset(heap, 0, sizeof(heap));
	heap[5] = AT(50); /* the names of the three types */
	heap[6] = AT(60);
	heap[7] = AT(70);
	heap[101] = AT(2);
	heap[108] = 7ULL << 32;
	for (size_t i = 0; i < 2; i++) {
		u64 *string = &heap[200 + 100 * i];

		heap[114 + 2 * i] = AT(200 + 100 * i);
		string[1] = AT(3);
		string[2] = strlen(texts[i]);
		string[4] = 0x64;
		memcpy(&string[5], texts[i], string[2]);
	}
	heap[117] = AT(400);
	heap[401] = AT(4);
	heap[402] = 1;
	heap[404] = 0x80;
	return (struct captured_frame){ AT(100), AT(100) + 192, python_check(AT(300), 7, AT(200)) };
}

static const struct frame *name_in_python(struct captured_frame captured)
{
	struct runtime *runtime = open_made_up(RUNTIME_PYTHON, "python3.12");

	frames_begin(&frames, &table);
	runtime->ops->revise(runtime, &(struct runtime_walk){ &frames, .captured = &captured,
							      .captured_count = 1 });
	runtime_free(runtime);
	assert_int_equal(frames.count, 1);
	return &frames.of[0];
}

static void a_python_frame_has_its_file_its_line_and_its_rank(void **state)
{
	static const struct {
		const char *name, *path, *shown;
		enum frame_rank rank;
	} cases[] = {
		{ "f", "/srv/app/views.py", "f (views.py:7)", RANK_OWN },
		{ "<module>", "/srv/main.py", "<module> (main.py:7)", RANK_LIBRARY },
		{ "get", "/usr/lib/python3.12/http/client.py", "get (http/client.py:7)" },
		{ "g", "/v/lib/python3.12/site-packages/a/b.py", "g (a/b.py:7)", RANK_LIBRARY },
		{ "h", "/srv/python3.d/x.py", "h (x.py:7)", RANK_OWN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct frame *frame =
			name_in_python(make_function(cases[i].name, cases[i].path));

		assert_string_equal(frame->name, cases[i].shown);
		assert_string_equal(
			frame->function,
			function_of_frame((char[LONGEST_FRAME_NAME]){ 0 }, frame->name));
		assert_int_equal(frame->rank, cases[i].rank);
	}
}

static void memory_that_is_no_longer_that_code_gives_no_name(void **state)
{
	static const size_t words[] = { 101, 108, 114, 116, 201, 301, 304 };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		struct captured_frame captured = make_function("secret", "a.py");

		heap[words[i]] = 0;
		assert_string_equal(name_in_python(captured)->name, "[python]");
	}
}

/* Every module's body is <module> at line 1, and is freed once it has run. */
static void code_of_another_file_at_the_same_address_gives_no_name(void **state)
{
	struct captured_frame captured = make_function("<module>", "a.py");

	captured.check = python_check(AT(300), 7, AT(250));
	assert_string_equal(name_in_python(captured)->name, "[python]");
}

static void a_copy_of_a_type_is_that_type(void **state)
{
	struct captured_frame captured = make_function("f", "a.py");

	heap[101] = AT(70);
	heap[73] = heap[5];
	assert_string_equal(name_in_python(captured)->name, "f (a.py:7)");
}

/* Backend n has its PGPROC at word 100 * n, and the PID n. */
static void add_proclock(size_t entry, size_t lock, size_t backend, u32 held, u32 awaited)
{
	heap[entry] = AT(lock);
	heap[entry + 1] = AT(100 * backend);
	heap[entry + 3] = held;
	heap[entry + 5] = heap[lock + 4] ? heap[lock + 4] : AT(lock + 3);
	heap[lock + 4] = AT(entry + 4);
	heap[100 * backend + 8] = backend;
	if (awaited)
		memcpy(&heap[100 * backend + 15], (u64[]){ AT(lock), AT(entry), awaited }, 24);
}

static int holder_for_first_backend(void)
{
	struct runtime *runtime;
	int pid;

	heap[1] = AT(100);
	heap[2] = 1;
	runtime = open_made_up(RUNTIME_POSTGRES, "postgres");
	pid = (int)postgres_holder_as_named(runtime);
	assert_int_equal(postgres_lock_holder(runtime, -1), 0); /* no /proc vouches for it */
	runtime_free(runtime);
	return pid;
}

static void a_locks_holder_is_the_one_that_conflicts_at_the_head_of_the_queue(void **state)
{
	const u32 row_exclusive = 3, share = 5, exclusive = 7;

	memset(heap, 0, sizeof(heap));
	add_proclock(2000, 1000, 1, 0, share);
	add_proclock(2010, 1000, 2, 1U << row_exclusive, 0);
	add_proclock(2020, 1000, 3, 1U << 1, 0);
	assert_int_equal(holder_for_first_backend(), 2);
	add_proclock(2030, 1100, 2, 0, share);
	add_proclock(2040, 1100, 4, 1U << exclusive, 0);
	assert_int_equal(holder_for_first_backend(), 4);
	add_proclock(2050, 1200, 4, 0, share); /* a deadlock */
	add_proclock(2060, 1200, 1, 1U << exclusive, 0);
	assert_int_equal(holder_for_first_backend(), 4);
}

static int count_goroutine(void *count, const struct goroutine *goroutine, u64 weight)
{
	++*(int *)count;
	return 0;
}

static void a_goroutine_that_has_been_woken_is_not_waiting(void **state)
{
	static const u64 statuses[] = { 4, 1, 0x1004 }; /* waiting, runnable, and being scanned */

	for (size_t top_sp = 16; top_sp <= 17; top_sp++) {
		struct runtime *runtime;
		int count = 0;

		memset(heap, 0, sizeof(heap));
		heap[0] = AT(10); /* runtime.allgs */
		heap[1] = heap[2] = ARRAY_SIZE(statuses);
		for (size_t i = 0; i < ARRAY_SIZE(statuses); i++) {
			u64 *g = &heap[100 + 100 * i];

			heap[10 + i] = g[GO_SAVED_G / sizeof(u64)] = AT(100 + 100 * i);
			g[GO_STACK_HIGH / sizeof(u64)] = AT(1000);
			g[top_sp] = AT(996);
			g[top_sp + 2] = statuses[i];
		}
		runtime = open_made_up(RUNTIME_GO, "server");
		assert_int_equal(go_sample(runtime, 0, count_goroutine, &count), 0);
		assert_int_equal(count, 2);
		runtime_free(runtime);
	}
}

static enum goroutine_wait wait_of(const char *innermost, const char *next)
{
	const char *names[] = { "runtime.gopark", innermost, next, "database/sql.(*DB).conn" };

	frames_begin(&frames, &table);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		frames_add(&frames, (struct frame){ names[i], names[i] });
	return go_wait_in(&frames);
}

static void a_goroutine_that_dials_does_not_wait_for_the_pool(void **state)
{
	assert_int_equal(wait_of("runtime.selectgo", "database/sql.(*DB).conn"), GOROUTINE_ON_POOL);
	assert_int_equal(wait_of("runtime.netpollblock", "internal/poll.runtime_pollWait"),
			 GOROUTINE_IDLE);
}

static void gos_standard_library_is_told_by_its_packages(void **state)
{
	static const char *const standard[] = { "runtime.main",
						"net/http.(*conn).serve",
						"slices.Sort[example.com/a.T]",
						"go/ast.Walk",
						"memeqbody",
						"type:.eq.main.T" };
	static const char *const others[] = { "main.f", "go.uber.org/zap.New", "shop/net.Dial",
					      "crunch", "time" };

	for (size_t i = 0; i < ARRAY_SIZE(standard); i++)
		assert_true(go_is_standard(standard[i]));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_false(go_is_standard(others[i]));
}

static void wide_names_become_utf8_and_are_cut_between_characters(void **state)
{
	char name[16];

	name_from_units(name, sizeof(name), (const u8 *)(u32[]){ 'a', 0xe9, 0x4e2d, 0x1f600 }, 4,
			4);
	assert_string_equal(name, "a\xc3\xa9\xe4\xb8\xad\xf0\x9f\x98\x80");
	name_from_units(name, 8, (const u8 *)(u16[]){ 0x4e2d, 0x4e2d, 0x4e2d }, 3, 2);
	assert_string_equal(name, "\xe4\xb8\xad\xe4\xb8\xad");
}

/* The sanitizers check each reader, and it must end. Random words never prove to be Python's code.
 */
static void every_reader_survives_a_heap_of_cycles(void **state)
{
	for (int round = 0; round < 200; round++) {
		u64 reach = 8ULL << random_below(10);

		for (size_t i = 0; i < HEAP_WORDS; i++)
			heap[i] = !random_below(3) ? random_below(1ULL << random_below(40)) :
						     AT(random_below(reach)) + !random_below(4);
		read_as_every_runtime();
		heap[1] = 0; /* Py_Version */
		assert_string_equal(
			name_in_python((struct captured_frame){ heap[7], heap[8], 0 })->name,
			"[python]");
	}
}

UNIT_MAIN(cmocka_unit_test(each_form_of_line_table_goes_forward_and_back),
	  cmocka_unit_test(code_of_another_file_at_the_same_address_gives_no_name),
	  cmocka_unit_test(a_copy_of_a_type_is_that_type),
	  cmocka_unit_test(a_python_frame_has_its_file_its_line_and_its_rank),
	  cmocka_unit_test(memory_that_is_no_longer_that_code_gives_no_name),
	  cmocka_unit_test(a_locks_holder_is_the_one_that_conflicts_at_the_head_of_the_queue),
	  cmocka_unit_test(a_goroutine_that_has_been_woken_is_not_waiting),
	  cmocka_unit_test(a_goroutine_that_dials_does_not_wait_for_the_pool),
	  cmocka_unit_test(gos_standard_library_is_told_by_its_packages),
	  cmocka_unit_test(wide_names_become_utf8_and_are_cut_between_characters),
	  cmocka_unit_test(every_reader_survives_a_heap_of_cycles))
