// SPDX-License-Identifier: MIT
#include "diagnosis/group_rules.h"

#include "diagnosis/limit_rules.h"
#include "diagnosis/delay.h"
#include "diagnosis/request_rules.h"
#include "util/text.h"

#define FULL_PERCENT 90	      /* of the time, in which the CPUs or a disk were busy */
#define SHORT_MEMORY_PARTS 10 /* a machine is short of memory with less than a tenth available */
#define HOG_PERCENT 50	      /* of all groups' use, for a culprit that was not seen at it */

static const enum rule shortage_rules[SHORTAGES] = { RULE_cpu_contention, RULE_disk, RULE_memory };
static const unsigned int shortage_items[SHORTAGES] = { ITEM_BIT(ITEM_WAIT), DISK_ITEMS,
							MEMORY_ITEMS | ITEM_BIT(ITEM_FAULT) };

/* A batch job is meant to wait, and the kernel's threads wait on behalf of others. */
static bool may_be_victim(const struct group_facts *group)
{
	const u64 *ns = group->budget.ns;

	return group->kind != GROUP_KERNEL && group->kind != GROUP_REST &&
	       group->low_priority_ns <= (group->oncpu_ns + ns[ITEM_WAIT] + ns[ITEM_THROTTLED]) / 2;
}

static bool is_short_of(const struct machine *machine, enum shortage shortage)
{
	if (shortage == SHORT_OF_MEMORY)
		return machine->available_bytes < machine->memory_bytes / SHORT_MEMORY_PARTS;
	return (shortage == SHORT_OF_CPU ? machine->cpu_percent : machine->disk_percent) >=
	       FULL_PERCENT;
}

static u64 use_of(const struct group_facts *group, enum shortage shortage)
{
	return shortage == SHORT_OF_CPU	 ? group->oncpu_ns :
	       shortage == SHORT_OF_DISK ? group->traffic_bytes :
					   group->rss_bytes;
}

/* A finding that has only the heaviest user of a resource, as its culprit. */
static struct group_finding heaviest_user(const struct groups *groups, enum shortage shortage)
{
	struct group_finding finding = { shortage_rules[shortage] };
	const struct group_facts *group;
	u64 all = 0, most = 0;

	vec_for_each(group, &groups->all) {
		all += use_of(group, shortage);
		if (use_of(group, shortage) <= most)
			continue;
		most = use_of(group, shortage);
		finding.culprit = group;
	}
	finding.culprit_percent = percent_of(most, all);
	finding.is_spare = !is_short_of(&groups->machine, shortage);
	return finding;
}

/* A group is its own culprit only if it has half of the blame. */
static void blame_holder(struct group_finding *finding, const struct groups *groups)
{
	const struct group_facts *victim = finding->victim, *holder;
	u64 most = 0;

	finding->culprit = NULL;
	vec_for_each(holder, &groups->all) {
		u64 ns = group_wait_behind(victim, holder);

		if (ns <= most || (holder == victim && ns < finding->ns / 2))
			continue;
		most = ns;
		finding->culprit = holder;
	}
	finding->is_blamed = true;
	finding->culprit_percent = percent_of(min_u64(most, finding->ns), finding->ns);
}

static bool limit_covers(const struct record *limit, const struct group_facts *group)
{
	const char *cgroup = record_text(limit, F_cgroup);

	if (record_has(limit, F_group))
		return !strcmp(record_text(limit, F_group), group->name);
	return group->cgroup && text_starts(group->cgroup, cgroup) &&
	       strchr("/", group->cgroup[strlen(cgroup)]);
}

/* The `limit` record of @resource that @group hit most often, or one with no type. */
static struct record limit_on(const struct evidence *evidence, const struct group_facts *group,
			      const char *resource)
{
	struct record each, most = { 0 };

	for (size_t cursor = 0;
	     aggregator_next(&evidence->limits, evidence->limit_type, &cursor, &each);)
		if (!strcmp(record_text(&each, F_resource), resource) &&
		    limit_covers(&each, group) &&
		    (!most.type || record_number(&each, F_hits) > record_number(&most, F_hits)))
			most = each;
	return most;
}

struct search {
	const struct evidence *evidence;
	struct group_finding heaviest[SHORTAGES];
	const struct group_facts *group;
	unsigned int explained; /* the items of that group that a finding has taken */
	struct vec found;
	int failure;
};

/* Adds a finding about the group's time in @items, and returns it, if that is long enough. */
static struct group_finding *weigh(struct search *search, struct group_finding finding,
				   unsigned int items)
{
	finding.victim = search->group;
	finding.ns = budget_sum(&search->group->budget, items & ~search->explained);
	if (!is_delay(finding.ns, group_busy_ns(search->group), search->evidence->timeframe_ns))
		return NULL;
	search->explained |= items;
	if (!finding.is_blamed && finding.culprit_percent < HOG_PERCENT &&
	    finding.rule != RULE_memory)
		finding.culprit = NULL;
	search->failure |= vec_push_copy(&search->found, &finding, sizeof(finding));
	return search->failure ? NULL : search->found.items[search->found.count - 1];
}

static void weigh_limits(struct search *search)
{
	struct record quota = limit_on(search->evidence, search->group, "cpu");
	struct record memory = limit_on(search->evidence, search->group, "memory");
	struct record io = limit_on(search->evidence, search->group, "io");

	weigh(search, (struct group_finding){ RULE_throttled, .limit = quota },
	      ITEM_BIT(ITEM_THROTTLED));
	if (memory.type)
		weigh(search, (struct group_finding){ RULE_memory_limit, .limit = memory },
		      MEMORY_ITEMS | (limit_causes_refaults(&memory) ? DISK_ITEMS : 0));
	if (io.type)
		weigh(search, (struct group_finding){ RULE_io_limit, .limit = io }, DISK_ITEMS);
}

static void weigh_group(struct search *search)
{
	struct group_finding memory = search->heaviest[SHORT_OF_MEMORY], *wait;
	u64 short_ns = budget_sum(&search->group->budget, MEMORY_ITEMS);

	search->explained = 0;
	weigh_limits(search);
	if (memory.is_spare)
		memory.culprit = NULL;
	/* A group that reclaims its own pages has to read them again. */
	weigh(search, memory,
	      !memory.is_spare || short_ns >= group_busy_ns(search->group) / 10 ?
		      shortage_items[SHORT_OF_MEMORY] :
		      MEMORY_ITEMS);
	weigh(search, search->heaviest[SHORT_OF_DISK], DISK_ITEMS);
	wait = weigh(search, search->heaviest[SHORT_OF_CPU], ITEM_BIT(ITEM_WAIT));
	if (wait && search->group->behind.count)
		blame_holder(wait, &search->evidence->groups);
}

/*
 * Of two groups that wait for each other, the victim is the one that asked for less. A fair
 * scheduler makes a hog lose as large a share of its time as its victim does.
 */
static bool is_the_victim(const struct group_finding *a, const struct group_finding *b)
{
	if (!a->victim->requests != !b->victim->requests)
		return a->victim->requests;
	return a->victim->oncpu_ns + a->ns <= b->victim->oncpu_ns + b->ns;
}

/* Whether @finding's victim, if it serves no requests, took more CPU time than its culprit did. */
static bool outruns_culprit(const struct group_finding *finding)
{
	return !finding->victim->requests && finding->victim->oncpu_ns > finding->culprit->oncpu_ns;
}

/* A hog waits too: behind itself, its victims and lesser users. That is not worth a finding. */
static bool is_of_a_hog(const struct group_finding *finding, const struct vec *found)
{
	const struct group_finding *other;

	vec_for_each(other, found) {
		if (other == finding || other->rule != finding->rule ||
		    other->culprit != finding->victim)
			continue;
		if (!finding->culprit || finding->culprit == finding->victim)
			return true;
		if (other->victim == finding->culprit ? !is_the_victim(finding, other) :
							outruns_culprit(finding))
			return true;
	}
	return false;
}

/* A group that serves requests comes first, because somebody is waiting for it. */
static int by_urgency(const void *first, const void *second, void *unused)
{
	const struct group_finding *a = *(struct group_finding *const *)first;
	const struct group_finding *b = *(struct group_finding *const *)second;

	if (!a->victim->requests != !b->victim->requests)
		return a->victim->requests ? -1 : 1;
	return a->ns != b->ns ? (a->ns < b->ns) - (a->ns > b->ns) :
				strcmp(a->victim->name, b->victim->name);
}

/* Adds @finding to one of the first @count that names its culprit already, if there is one. */
static bool joins(struct group_finding *findings, int count, const struct group_finding *finding)
{
	for (int i = 0; finding->culprit && i < count; i++) {
		if (findings[i].rule != finding->rule || (findings[i].culprit != finding->culprit &&
							  findings[i].victim != finding->culprit))
			continue;
		if (!findings[i].other_count++)
			findings[i].other = finding->victim;
		return true;
	}
	return false;
}

static bool has_rule(const struct group_finding *findings, int count, enum rule rule)
{
	while (count && findings[count - 1].rule != rule)
		count--;
	return count;
}

/* Each cause gets a finding before any gets a second. Returns how many, or -ENOMEM. */
static int choose_victims(struct vec *found, struct group_finding *findings)
{
	struct group_finding *finding;
	struct vec later = { 0 };
	int count = 0, result = 0;

	vec_sort(found, by_urgency, NULL);
	vec_for_each(finding, found) {
		if (result || is_of_a_hog(finding, found) || joins(findings, count, finding))
			continue;
		if (has_rule(findings, count, finding->rule))
			result = vec_push(&later, finding);
		else if (count < MAX_VICTIMS)
			findings[count++] = *finding;
	}
	vec_for_each(finding, &later)
		if (!joins(findings, count, finding) && count < MAX_VICTIMS)
			findings[count++] = *finding;
	vec_clear(&later, NULL);
	return result ? result : count;
}

/* A queue is only a symptom, so it counts if nothing else is known to hold its group up. */
static int add_queue(const struct evidence *evidence, struct group_finding *findings, int count)
{
	struct finding queue = find_queue(evidence);
	const struct group_facts *group =
		queue.ns ? group_facts_named(&evidence->groups,
					     record_get(&queue.service->requests, F_group)->text) :
			   NULL;

	for (int i = 0; i < count; i++)
		if (findings[i].victim == group)
			return count;
	if (!group || count == MAX_VICTIMS || !is_delay(queue.ns, 0, evidence->timeframe_ns))
		return count;
	findings[count] =
		(struct group_finding){ RULE_queue, queue.ns, group, .service = queue.service };
	return count + 1;
}

static u64 all_lost(const struct groups *groups, unsigned int items)
{
	const struct group_facts *group;
	u64 ns = 0;

	vec_for_each(group, &groups->all)
		ns += may_be_victim(group) ? budget_sum(&group->budget, items) : 0;
	return ns;
}

/* A machine whose spare capacity only batch jobs fill is short of nothing. */
static int add_shortages(const struct search *search, struct group_finding *findings, int count)
{
	const struct groups *groups = &search->evidence->groups;
	u64 timeframe_ns = search->evidence->timeframe_ns;
	u64 steal_ns = all_lost(groups, ITEM_BIT(ITEM_STEAL));

	for (enum shortage shortage = 0; shortage < SHORTAGES; shortage++) {
		findings[count] = search->heaviest[shortage];
		findings[count].ns = all_lost(groups, shortage_items[shortage]);
		count += !findings[count].is_spare &&
			 is_delay(findings[count].ns, timeframe_ns, timeframe_ns);
	}
	findings[count] = (struct group_finding){ RULE_steal, steal_ns };
	return count +
	       is_delay(steal_ns, all_lost(groups, RUNNING_ITEMS | LOST_ITEMS), timeframe_ns);
}

int rank_group_findings(const struct evidence *evidence,
			struct group_finding findings[MAX_GROUP_FINDINGS])
{
	struct search search = { evidence };
	int count;

	for (enum shortage shortage = 0; shortage < SHORTAGES; shortage++)
		search.heaviest[shortage] = heaviest_user(&evidence->groups, shortage);
	for (size_t i = 0; i < evidence->groups.all.count; i++) {
		search.group = evidence->groups.all.items[i];
		if (may_be_victim(search.group))
			weigh_group(&search);
	}
	count = search.failure ? -ENOMEM : choose_victims(&search.found, findings);
	vec_clear(&search.found, free);
	if (count < 0)
		return count;
	return add_shortages(&search, findings, add_queue(evidence, findings, count));
}
