// SPDX-License-Identifier: MIT
/* Takes the input for a chain file. */
#include <stdint.h>
#include <string.h>

#include "symbols/spec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct probe_spec *spec;
	struct vec steps = { 0 };
	const struct vec *step;
	struct error error;

	if (!spec_parse((const char *)data, size, "input", &steps, &error))
		vec_for_each(step, &steps)
			vec_for_each(spec, step)
				if (!*spec->name || !strstr(spec->text, spec->name) ||
				    strlen(spec->text) >= sizeof(spec->text))
					abort();
	spec_release(&steps);
	return 0;
}
