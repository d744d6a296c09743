// SPDX-License-Identifier: MIT
#include "limits/cgroups.h"

#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>

#include "util/duration.h"
#include "util/file.h"
#include "util/text.h"

#define MAX_CGROUPS 256
#define MAX_GROUPS_CGROUPS 8192
#define FILE_SIZE 8192
#define DEVICE_SIZE 24
#define LEAST_UNLIMITED (1ULL << 62) /* v1 shows no memory limit as a huge number */

enum counter {
	HITS,
	TRAFFIC, /* in the unit of an I/O limit */
	RECLAIMED,
	REFAULTED_FILES,
	REFAULTED_ANON,
	COUNTERS,
};

/* A number in a cgroup's file: the one that follows `key`, on a line of the limit's device. */
struct place {
	const char *file;
	const char *key;
};

// clang-format off
#define MEMORY_V2(name) { CONTROLLER_MEMORY, false, "bytes", { "memory." name, "" }, { \
	[HITS] = { "memory.events.local", name " " }, [RECLAIMED] = { "memory.stat", "pgsteal " }, \
	{ "memory.stat", "workingset_refault_file " }, { "memory.stat", "workingset_refault_anon " } } }
#define MEMORY_V1(prefix) { CONTROLLER_MEMORY, true, "bytes", { prefix ".limit_in_bytes", "" }, { \
	[HITS] = { prefix ".failcnt", "" }, [RECLAIMED] = { "memory.stat", "total_pgpgout " }, \
	{ "memory.stat", "total_workingset_refault_file " }, { "memory.stat", "total_workingset_refault_anon " } } }
#define IO_V2(unit, key, requests, traffic) { CONTROLLER_IO, false, unit, { "io.max", key }, { \
	{ "io.stat", requests }, { "io.stat", traffic } } }
#define IO_V1(unit, name, key, traffic) { CONTROLLER_IO, true, unit, { "blkio.throttle." name "_device", "" }, { \
	{ "blkio.throttle.io_serviced", key }, { "blkio.throttle." traffic, key } } }

static const struct setting {
	enum controller controller;
	bool on_v1;
	const char *unit;
	struct place amount;
	struct place counters[COUNTERS];
} settings[] = {
	{ CONTROLLER_CPU, false, "millicpus", { "cpu.max", "" }, { { "cpu.stat", "nr_throttled " } } },
	{ CONTROLLER_CPU, true, "millicpus", { "cpu.cfs_quota_us", "" }, { { "cpu.stat", "nr_throttled " } } },
	MEMORY_V2("high"),
	MEMORY_V2("max"),
	MEMORY_V1("memory"),
	MEMORY_V1("memory.memsw"),
	IO_V2("bytes_read", "rbps=", "rios=", "rbytes="),
	IO_V2("bytes_written", "wbps=", "wios=", "wbytes="),
	IO_V2("reads", "riops=", "rios=", "rios="),
	IO_V2("writes", "wiops=", "wios=", "wios="),
	IO_V1("bytes_read", "read_bps", "Read ", "io_service_bytes"),
	IO_V1("bytes_written", "write_bps", "Write ", "io_service_bytes"),
	IO_V1("reads", "read_iops", "Read ", "io_serviced"),
	IO_V1("writes", "write_iops", "Write ", "io_serviced"),
};
// clang-format on

struct watched_cgroup {
	enum controller controller;
	bool is_gone;		     /* only cgroup_limits_make_room() uses this */
	char group[GROUP_NAME_SIZE]; /* the only one that is under it, or "" */
	char directory[];
};

/* One setting of one cgroup, and for I/O of one device. */
struct gauge {
	struct watched_cgroup *cgroup;
	const struct setting *setting;
	char device[DEVICE_SIZE]; /* such as "8:0 ", or "" */
	struct limit limit;	  /* has only the value and the amount */
	u64 latest[COUNTERS];
	u64 gained[COUNTERS];
	bool counted[COUNTERS];
	bool was_read;
};

static int add_cgroup(struct cgroup_limits *limits, enum controller controller,
		      const char *directory, const char *group)
{
	size_t most = (size_t)CONTROLLERS * (group ? MAX_GROUPS_CGROUPS : MAX_CGROUPS);
	u64 key = map_key_of(0, directory);
	struct watched_cgroup *cgroup;

	if (limits->cgroups.count >= most && !map_get(&limits->cgroups, key, controller)) {
		limits->is_full = true;
		return 0;
	}
	cgroup = map_find_or_add(&limits->cgroups, key, controller, NULL,
				 sizeof(*cgroup) + strlen(directory) + 1);
	if (!cgroup)
		return -ENOMEM;
	if (group && !*cgroup->directory)
		stpcpy(cgroup->group, group);
	else if (!text_same(group, cgroup->group))
		*cgroup->group = '\0';
	cgroup->controller = controller;
	stpcpy(cgroup->directory, directory);
	return 0;
}

int cgroup_limits_add(struct cgroup_limits *limits, const char *memberships, const char *group)
{
	char directory[PATH_MAX];

	for (enum controller controller = 0; controller < CONTROLLERS; controller++) {
		const struct hierarchy *hierarchy = &limits->hierarchies[controller];
		/* On v1, an I/O limit does not apply to the cgroups below its own. */
		bool inherits = controller != CONTROLLER_IO || !hierarchy->on_v1;

		for (bool more = hierarchy_directory(hierarchy, memberships, directory); more;
		     more = inherits && hierarchy_ascend(hierarchy, directory))
			if (add_cgroup(limits, controller, directory, group))
				return -ENOMEM;
	}
	return 0;
}

/* Returns what follows @key, at the start of a word of a line that begins with @device; or NULL. */
static const char *find_number(const char *text, const char *device, const char *key)
{
	for (struct word line = { text }; text_next_word(&line, "\n");) {
		const char *end = line.start + line.length;

		if (!text_starts(line.start, device))
			continue;
		for (const char *at = line.start + strlen(device); at < end;
		     at = strchrnul(at, ' ') + 1)
			if (text_starts(at, key))
				return isdigit((unsigned char)at[strlen(key)]) ? at + strlen(key) :
										 NULL;
	}
	return NULL;
}

/* A device that the cgroup has not used yet has no line, and a counter can be reset. */
static void read_counters(struct gauge *gauge)
{
	const char *file = "";
	char text[FILE_SIZE];

	for (enum counter counter = 0; counter < COUNTERS; counter++) {
		const struct place *place = &gauge->setting->counters[counter];
		const char *number;
		u64 now;

		if (place->file && strcmp(place->file, file) != 0) {
			file = place->file;
			if (file_read(AT_FDCWD, text, sizeof(text), "%s/%s",
				      gauge->cgroup->directory, file) < 0)
				*text = '\0';
		}
		number = place->file ? find_number(text, gauge->device, place->key) : NULL;
		if (!number)
			continue;
		now = strtoull(number, NULL, 10);
		gauge->gained[counter] +=
			gauge->was_read ? sat_sub(now, gauge->latest[counter]) : 0;
		gauge->latest[counter] = now;
		gauge->counted[counter] = true;
	}
	gauge->was_read = true;
}

/* A quota is a time for each period. On v2 the period is in @rest, which follows the quota. */
static u64 millicpus(const struct gauge *gauge, u64 quota, const char *rest)
{
	char period[32] = "";

	if (gauge->setting->on_v1)
		file_read(AT_FDCWD, period, sizeof(period), "%s/cpu.cfs_period_us",
			  gauge->cgroup->directory);
	return mul_div(quota, 1000, strtoull(*period ? period : rest, NULL, 10));
}

static u64 gauge_key(const struct setting *setting, const char *device)
{
	return map_key_of((uintptr_t)setting, device);
}

static int read_line(struct cgroup_limits *limits, struct watched_cgroup *cgroup,
		     const struct setting *setting, struct word line)
{
	char device[DEVICE_SIZE] = "", *rest = NULL;
	const char *number;
	struct gauge *gauge;
	u64 amount;

	if (setting->controller == CONTROLLER_IO)
		snprintf(device, sizeof(device), "%.*s ", (int)strcspn(line.start, " "),
			 line.start);
	number = find_number(line.start, device, setting->amount.key);
	amount = number ? strtoull(number, &rest, 10) : LEAST_UNLIMITED;
	if (amount >= LEAST_UNLIMITED)
		return 0;
	gauge = map_find_or_add(&limits->gauges_by_key, (uintptr_t)cgroup,
				gauge_key(setting, device), &limits->gauges, sizeof(*gauge));
	if (!gauge)
		return -ENOMEM;
	gauge->cgroup = cgroup;
	gauge->setting = setting;
	stpcpy(gauge->device, device);
	if (*device)
		text_format(gauge->limit.value, sizeof(gauge->limit.value), "%s%s%llu", device,
			    setting->amount.key, amount);
	else
		text_format(gauge->limit.value, sizeof(gauge->limit.value), "%.*s", line.length,
			    line.start);
	gauge->limit.amount =
		setting->controller == CONTROLLER_CPU ? millicpus(gauge, amount, rest) : amount;
	read_counters(gauge);
	return 0;
}

static int read_cgroup(struct cgroup_limits *limits, struct watched_cgroup *cgroup)
{
	char text[FILE_SIZE];

	for (const struct setting *setting = settings; setting < settings + ARRAY_SIZE(settings);
	     setting++) {
		if (setting->controller != cgroup->controller ||
		    setting->on_v1 != limits->hierarchies[cgroup->controller].on_v1 ||
		    file_read(AT_FDCWD, text, sizeof(text), "%s/%s", cgroup->directory,
			      setting->amount.file) <= 0)
			continue;
		for (struct word line = { text }; text_next_word(&line, "\n");)
			if (read_line(limits, cgroup, setting, line))
				return -ENOMEM;
	}
	return 0;
}

int cgroup_limits_read(struct cgroup_limits *limits)
{
	struct watched_cgroup *cgroup;

	map_for_each(cgroup, &limits->cgroups)
		if (read_cgroup(limits, cgroup))
			return -ENOMEM;
	return 0;
}

static void drop_gauges_of_gone(struct cgroup_limits *limits)
{
	struct gauge *gauge;
	size_t kept = 0;

	vec_for_each(gauge, &limits->gauges) {
		if (gauge->cgroup->is_gone)
			free(map_remove(&limits->gauges_by_key, (uintptr_t)gauge->cgroup,
					gauge_key(gauge->setting, gauge->device)));
		else
			limits->gauges.items[kept++] = gauge;
	}
	limits->gauges.count = kept;
}

int cgroup_limits_make_room(struct cgroup_limits *limits)
{
	struct watched_cgroup *cgroup;
	const struct gauge *gauge;
	struct vec gone = { 0 };
	int result = 0;

	map_for_each(cgroup, &limits->cgroups)
		cgroup->is_gone = access(cgroup->directory, F_OK) != 0;
	vec_for_each(gauge, &limits->gauges)
		gauge->cgroup->is_gone &= !gauge->gained[HITS];
	drop_gauges_of_gone(limits);
	map_for_each(cgroup, &limits->cgroups) {
		if (!result && cgroup->is_gone)
			result = vec_push(&gone, cgroup);
	}
	vec_for_each(cgroup, &gone)
		map_remove(&limits->cgroups, map_key_of(0, cgroup->directory), cgroup->controller);
	limits->is_full = false;
	result = result ? result : (int)gone.count;
	vec_clear(&gone, free);
	return result;
}

static u64 gain_of(const struct gauge *gauge, enum counter counter)
{
	return gauge->counted[counter] ? gauge->gained[counter] : NOT_COUNTED;
}

static struct limit limit_of(const struct gauge *gauge)
{
	static const char *const resources[CONTROLLERS] = { "cpu", "memory", "io" };
	struct limit limit = gauge->limit;

	limit.resource = resources[gauge->setting->controller];
	limit.setting = gauge->setting->amount.file;
	limit.unit = gauge->setting->unit;
	limit.hits = gauge->gained[HITS];
	limit.held_ns = gauge->counted[TRAFFIC] ?
				mul_div(gauge->gained[TRAFFIC], NS_PER_S, limit.amount) :
				NOT_COUNTED;
	limit.idle_ns = NOT_COUNTED;
	limit.reclaimed = gain_of(gauge, RECLAIMED);
	limit.refaults = gain_of(gauge, REFAULTED_FILES) + gauge->gained[REFAULTED_ANON];
	return limit;
}

/*
 * The kernel does not count how often an I/O limit is hit. It was, if the traffic needs nearly the
 * whole run at that rate, or about as long as the target slept. It allows short bursts, so the
 * sleep can be the shorter.
 */
static bool explains_sleep(u64 needed_ns, const struct symptoms *symptoms)
{
	u64 slept_ns = min_u64(symptoms->storage_ns, symptoms->run_ns);

	if (needed_ns == NOT_COUNTED || !symptom_is_long(symptoms, slept_ns))
		return false;
	return needed_ns >= symptoms->run_ns / 4 * 3 ||
	       (needed_ns >= slept_ns / 4 * 3 && needed_ns <= 2 * slept_ns);
}

static bool held_back(const struct limit *limit, enum controller controller,
		      const struct symptoms *symptoms)
{
	if (controller == CONTROLLER_IO)
		return explains_sleep(limit->held_ns, symptoms);
	if (controller == CONTROLLER_CPU)
		return limit->hits && symptoms->throttled_ns;
	return limit->hits && (symptoms->memory_ns || (limit->refaults && symptoms->storage_ns));
}

int cgroup_limits_list(const struct cgroup_limits *limits, const struct symptoms *symptoms,
		       const struct ledger *ledger, struct vec *found)
{
	const struct gauge *gauge;

	vec_for_each(gauge, &limits->gauges) {
		enum controller controller = gauge->setting->controller;
		struct limit limit = limit_of(gauge), *kept;
		struct symptoms felt = *symptoms;

		limit.group = group_find(&ledger->groups, gauge->cgroup->group);
		if (limit.group)
			felt = symptoms_of_group(limit.group, ledger, symptoms->run_ns);
		if (!held_back(&limit, controller, &felt))
			continue;
		kept = vec_push_new(found, sizeof(*kept));
		if (!kept)
			return -ENOMEM;
		*kept = limit;
		kept->cgroup =
			hierarchy_name(&limits->hierarchies[controller], gauge->cgroup->directory);
		if (!kept->cgroup)
			return -ENOMEM;
	}
	return 0;
}

void cgroup_limits_clear(struct cgroup_limits *limits)
{
	for (enum controller controller = 0; controller < CONTROLLERS; controller++)
		hierarchy_clear(&limits->hierarchies[controller]);
	map_clear(&limits->cgroups, free);
	map_clear(&limits->gauges_by_key, NULL);
	vec_clear(&limits->gauges, free);
}
