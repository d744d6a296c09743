// SPDX-License-Identifier: MIT
/* Takes the input for a target's executable, and reads from it all that procstat ever does. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "names/func_pattern.h"
#include "names/listing.h"
#include "planner/planner.h"

/* "?*" matches every symbol, and unlike "*" it has each of its other spellings made too. */
static void list(struct scope *scope, const struct object *object)
{
	struct vec matches = { 0 }, lines = { 0 };
	struct error error;

	if (!match_pattern(scope, "?*", &matches, &error))
		listing_add_functions(scope, &matches, &lines);
	listing_add_usdts(object, &lines);
	vec_clear(&matches, match_free);
	vec_clear(&lines, free);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct scope scope = { open("/proc", O_RDONLY | O_DIRECTORY) };
	struct vec patterns = { (void *[]){ "*" }, 1 };
	int fd = memfd_create("input", 0);
	struct object *object;
	struct error error;

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	if (!scope_adopt(&scope, fd, "/input", &object, &error)) {
		struct probe_plan plan = { 0 };
		struct planner planner = { &scope, &plan, size % 2 ? RETURNS_ALWAYS : RETURNS_AUTO,
					   true };

		object->program = true;
		object->pid = getpid();
		list(&scope, object);
		for (size_t nth = 0; nth < 8; nth++)
			object_dynamic_text(object, DT_NEEDED, nth);
		planner_add_functions(&planner, &patterns, &(struct vec){ 0 }, &error);
		planner_finish(&planner, &error);
		object_first_code(object);
		planner_release(&planner);
		plan_release(&plan);
	}
	scope_release(&scope);
	close(scope.proc);
	return 0;
}
