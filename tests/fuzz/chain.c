// SPDX-License-Identifier: MIT
/* Takes the input for a chain file, and then for a function's name that --list is to write. */
#include <stdint.h>
#include <string.h>

#include "names/probe_spec.h"

static void write_and_read_back(const char *name)
{
	struct probe_parts parts = { .kind = SPEC_UPROBE, .path = name, .name = name };
	char *text = *name && probe_spec_fits(&parts) ? probe_spec_format(&parts) : NULL;
	const struct probe_spec *spec;
	struct vec steps = { 0 };
	struct error error;

	if (!text)
		return;
	if (probe_steps_parse(text, strlen(text), "line", &steps, &error) || steps.count != 1)
		abort();
	spec = ((struct vec *)steps.items[0])->items[0];
	if (!spec->path || strcmp(spec->path, name) != 0 || strcmp(spec->name, name) != 0)
		abort();
	probe_steps_release(&steps);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *name = strndup((const char *)data, size);
	const struct probe_spec *spec;
	struct vec steps = { 0 };
	const struct vec *step;
	struct error error;

	if (!probe_steps_parse((const char *)data, size, "input", &steps, &error))
		vec_for_each(step, &steps)
			vec_for_each(spec, step)
				if (!*spec->name || !strstr(spec->text, spec->name) ||
				    strlen(spec->text) >= sizeof(spec->text))
					abort();
	probe_steps_release(&steps);
	if (name)
		write_and_read_back(name);
	free(name);
	return 0;
}
