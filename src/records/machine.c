// SPDX-License-Identifier: MIT
#include "records/machine.h"

#include "records/labels.h"
#include "util/text.h"

struct machine machine_of(const struct record *machine, u64 span_ns)
{
	const struct value *disks = record_get(machine, F_disks_busy_ns);
	u64 all_ns = record_number(machine, F_cpus) * span_ns, most_ns = 0;
	struct machine result = {
		record_number(machine, F_cpus),
		percent_of(sat_sub(all_ns, record_number(machine, F_idle_ns)), all_ns),
		record_number(machine, F_memory_bytes),
		record_number(machine, F_available_bytes),
	};

	for (size_t i = 0; i < disks->number; i++) {
		if (disks->counts[i] <= most_ns)
			continue;
		most_ns = disks->counts[i];
		text_format(result.disk, sizeof(result.disk), "%s", disks->texts[i]);
	}
	result.disk_percent = percent_of(min_u64(most_ns, span_ns), span_ns);
	return result;
}

const char *machine_phrase(char out[MACHINE_PHRASE_SIZE], const struct machine *machine)
{
	char available[DURATION_SIZE], memory[DURATION_SIZE], disk[2 * DISK_NAME_SIZE] = "";

	if (machine->disk_percent >= 0.5)
		text_format(disk, sizeof(disk), ", %s %.0f%% busy", machine->disk,
			    machine->disk_percent);
	return text_format(out, MACHINE_PHRASE_SIZE,
			   "%llu CPU%s %.0f%% busy, %s of %s memory available%s", machine->cpus,
			   plural(machine->cpus, "s"), machine->cpu_percent,
			   bytes_format(available, machine->available_bytes),
			   bytes_format(memory, machine->memory_bytes), disk);
}
