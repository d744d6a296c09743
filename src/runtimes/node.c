// SPDX-License-Identifier: MIT
#include "runtimes/node.h"

#include "runtimes/node_inlining.h"
#include "util/duration.h"
#include "util/text.h"

#define LONGEST_STRING 400
#define MOST_STRING_PARTS 32
#define MEMO_CHECK_NS NS_PER_S /* a full collection can move a SharedFunctionInfo */
#define UNKNOWN_FRAME "[js]"

/* The bits of a string's type. V8 has never changed them. */
#define FIRST_OTHER_TYPE 128
#define STRING_FORM 7
#define STRING_FLAT 0
#define STRING_JOINED 1
#define STRING_THIN 5
#define STRING_ONE_BYTE 8

#define MOST_INLINED_NAMES 75 /* a scope with more locals keeps their names in one table */
#define NAME_SLOTS 4	      /* a function's name is among so many after its scope's locals */

static const char *const symbols[NODE_CONSTANTS + 1] = {
	[FUNCTION_SHARED] = "v8dbg_class_JSFunction__shared__*",
	[SHARED_NAME] = "v8dbg_class_SharedFunctionInfo__name_or_scope_info__*",
	[SHARED_SCRIPT] = "v8dbg_class_SharedFunctionInfo__script*",
	[SCRIPT_NAME] = "v8dbg_class_Script__name__*",
	[MAP_TYPE] = "v8dbg_class_Map__instance_type__*",
	[STRING_LENGTH] = "v8dbg_class_String__length__*",
	[STRING_CHARS] = "v8dbg_class_SeqOneByteString__chars__*",
	[STRING_FIRST] = "v8dbg_class_ConsString__first__*",
	[STRING_SECOND] = "v8dbg_class_ConsString__second__*",
	[SCOPE_LOCALS] = "v8dbg_scopeinfo_idx_ncontextlocals",
	[SCOPE_FIRST_VARIABLE] = "v8dbg_scopeinfo_idx_first_vars",
	[SHARED_TYPE] = "v8dbg_type_SharedFunctionInfo__*",
	[SCOPE_TYPE] = "v8dbg_type_ScopeInfo__*",
	[SCRIPT_TYPE] = "v8dbg_type_Script__*",
	[TAGGED_SIZE] = "v8dbg_TaggedSize",
	[V8_MAJOR] = "_ZN2v88internal7Version6major_E",
	[V8_MINOR] = "_ZN2v88internal7Version6minor_E",
	[STREAM_TYPE] = "v8dbg_type_InstructionStream__*",
	[STREAM_START] = "v8dbg_class_InstructionStream__instruction_start__*",
	[CODE_TYPE] = "v8dbg_type_Code__*",
	[CODE_DEOPT_DATA] = "v8dbg_class_Code__deoptimization_data__*",
	[DEOPT_LITERALS] = "v8dbg_DeoptimizationDataLiteralArrayIndex",
	[DEOPT_POSITIONS] = "v8dbg_DeoptimizationDataInliningPositionsIndex",
	[DEOPT_SHARED] = "v8dbg_DeoptimizationDataSharedFunctionInfoIndex",
	[DEOPT_WRAPPED_SHARED] = "v8dbg_DeoptimizationDataWrappedSharedFunctionInfoIndex",
	[WRAPPER_SHARED] = "v8dbg_class_SharedFunctionInfoWrapper__shared_info__*",
};

/* The memo of a SharedFunctionInfo. */
struct function {
	u64 checked;
	u64 name_at;
	enum frame_rank rank;
	char name[];
};

static bool node_open(struct runtime *runtime)
{
	struct node *node = runtime->state;
	bool has_all = true;

	for (enum node_constant which = 0; which < NODE_CONSTANTS; which++) {
		node->of[which] = (u16)runtime_number(runtime, runtime_symbol(runtime, which), 4);
		has_all &= node->of[which] || which >= V8_MAJOR;
	}
	if (node->of[V8_MAJOR])
		snprintf(runtime->layout.label.version, RUNTIME_VERSION_SIZE, "(V8 %u.%u)",
			 (u8)node->of[V8_MAJOR], (u8)node->of[V8_MINOR]);
	runtime->layout.shared_info = (u32)node->of[FUNCTION_SHARED];
	runtime->layout.label.known =
		has_all && node->of[TAGGED_SIZE] == sizeof(u64) && !HAS_LINK_REGISTER;
	return true;
}

/* Gives "" unless the string's characters are on V8's heap. Of a long part, it gives the end. */
static char *read_string(const struct runtime *runtime, u64 string, char out[LONGEST_STRING])
{
	u64 parts[MOST_STRING_PARTS + 1] = { string };
	u8 units[LONGEST_STRING];

	*out = '\0';
	for (size_t steps = 0, left = 1; left && steps < MOST_STRING_PARTS; steps++) {
		u64 part = parts[--left];
		u32 type = type_of(runtime, part), form = type & STRING_FORM;
		size_t width = type & STRING_ONE_BYTE ? 1 : 2, used = strlen(out);
		size_t length = (u32)field(runtime, part, STRING_LENGTH);
		size_t count = min_u64(length, sizeof(units) / 2);

		if (type >= FIRST_OTHER_TYPE)
			break;
		if (form == STRING_JOINED)
			parts[left++] = field(runtime, part, STRING_SECOND);
		if (form == STRING_JOINED || form == STRING_THIN)
			parts[left++] = field(runtime, part, STRING_FIRST);
		else if (form == STRING_FLAT &&
			 runtime_read(runtime,
				      part - V8_TAG + constant(runtime, STRING_CHARS) +
					      (length - count) * width,
				      units, count * width))
			name_from_units(out + used, LONGEST_STRING - used, units, count, width);
	}
	return out;
}

static u64 scope_slot(const struct runtime *runtime, u64 scope, u64 index)
{
	return runtime_word(runtime, scope - V8_TAG + (1 + index) * sizeof(u64));
}

/*
 * A compiled function's name is in its ScopeInfo, after the names and the flags of the locals. The
 * name that V8 has inferred for an anonymous function follows it. Small integers lie between.
 */
static void read_scope_name(const struct runtime *runtime, u64 scope, char name[LONGEST_STRING])
{
	u64 locals = scope_slot(runtime, scope, constant(runtime, SCOPE_LOCALS)) >> SMI_SHIFT;
	u64 at = constant(runtime, SCOPE_FIRST_VARIABLE);

	for (int i = 0; i < NAME_SLOTS && !(scope_slot(runtime, scope, at) & V8_TAG); i++)
		at++;
	at += locals + (locals < MOST_INLINED_NAMES ? locals : 1);
	for (u64 end = at + NAME_SLOTS; !*name && at < end; at++) {
		u64 slot = scope_slot(runtime, scope, at);

		if (slot & V8_TAG && type_of(runtime, slot) >= FIRST_OTHER_TYPE)
			return;
		read_string(runtime, slot, name);
	}
}

static const struct function *read_function(const struct runtime *runtime, u64 shared, u64 name_at)
{
	char name[LONGEST_STRING] = "", path[LONGEST_STRING] = "", text[LONGEST_FRAME_NAME];
	u64 script = field(runtime, shared, SHARED_SCRIPT);
	struct function *function;
	bool is_installed, is_own;
	const char *shown;

	if (type_of(runtime, name_at) == constant(runtime, SCOPE_TYPE))
		read_scope_name(runtime, name_at, name);
	else
		read_string(runtime, name_at, name);
	if (type_of(runtime, script) == constant(runtime, SCRIPT_TYPE))
		read_string(runtime, field(runtime, script, SCRIPT_NAME), path);
	/* A module's URL can hold its whole source, or a query. */
	path[text_starts(path, "data:") ? strlen("data:") : strcspn(path, "?")] = '\0';
	is_own = *path && !text_starts(path, "node:");
	shown = path_after(path, "/node_modules/", &is_installed);
	text_format(text, sizeof(text), "%s (%s)", *name ? name : "<anonymous>",
		    is_own ? shown :
		    *path  ? path :
			     "builtin");
	function = memo_add(runtime, MEMO_FUNCTION, shared, sizeof(*function) + strlen(text) + 1);
	if (!function)
		return NULL;
	*function = (struct function){ runtime->store->now, name_at,
				       !is_own		      ? RANK_PLUMBING :
				       is_installed || !*name ? RANK_LIBRARY :
								RANK_OWN };
	memcpy(function->name, text, strlen(text) + 1);
	return function;
}

static const struct function *function_of(const struct runtime *runtime, u64 shared)
{
	struct function *function = memo_find(runtime, MEMO_FUNCTION, shared);
	u64 name_at;

	if (function && runtime->store->now - function->checked < MEMO_CHECK_NS)
		return function;
	if (type_of(runtime, shared) != constant(runtime, SHARED_TYPE))
		return NULL;
	name_at = field(runtime, shared, SHARED_NAME);
	if (!function || function->name_at != name_at)
		return read_function(runtime, shared, name_at);
	function->checked = runtime->store->now;
	return function;
}

/* The heap of a thread that sleeps stands still, so its closures can be read afterwards. */
static u64 shared_info_at(const struct runtime *runtime, const struct runtime_walk *walk, u64 frame,
			  u64 closure)
{
	for (u32 i = 0; i < walk->captured_count; i++)
		if (walk->captured[i].at == frame)
			return walk->captured[i].value;
	return walk->was_running ? 0 : field(runtime, closure, FUNCTION_SHARED);
}

static void add_function(const struct runtime *runtime, struct frames *frames, u64 shared)
{
	const struct function *function = function_of(runtime, shared);

	frames_add_managed(frames, function ? function->name : UNKNOWN_FRAME, 0,
			   function ? function->rank : RANK_PLUMBING);
}

/*
 * Interpreted and compiled functions have one kind of frame. Code that makes no frame of its own
 * leaves the frame pointer at that of the function which it works for.
 */
static enum unwound node_unwind(struct runtime *runtime, struct runtime_walk *walk)
{
	u64 frame = walk->registers.of[REGISTER_FP], context, closure, shared;
	const struct node_site *site;

	if (frame - V8_FUNCTION_BELOW < walk->registers.of[REGISTER_SP] ||
	    !stack_copy_read(walk->copy, frame - V8_CONTEXT_BELOW, &context) ||
	    !stack_copy_read(walk->copy, frame - V8_FUNCTION_BELOW, &closure) ||
	    !(context & closure & V8_TAG))
		return UNWOUND_NOTHING;
	shared = shared_info_at(runtime, walk, frame, closure);
	site = node_site_at(runtime, walk->registers.of[REGISTER_PC] - !walk->interrupted);
	for (u32 i = 0; site && site->compiled == shared && i < site->count; i++)
		add_function(runtime, walk->frames, site->inlined[i]);
	add_function(runtime, walk->frames, shared);
	return registers_follow_record(&walk->registers, walk->copy, frame) ? UNWOUND_TO_CALLER :
									      UNWOUND_TO_END;
}

/* V8's stubs are hidden. Its C++ stays, since that shows a collection or a call of the system. */
static void node_revise(struct runtime *runtime, struct runtime_walk *walk)
{
	static const char *const collector[] = { "v8::internal::Heap::CollectGarbage",
						 "v8::internal::ConcurrentMarking::",
						 "v8::internal::IncrementalMarking::Step",
						 "v8::internal::ScavengerCollector::",
						 "v8::internal::MarkCompactCollector::",
						 "v8::internal::Sweeper::",
						 "v8::internal::Evacuator::",
						 NULL };
	struct frames *frames = walk->frames;
	u32 count = frames->count;
	bool in_script = false;

	frames->marks.gc = frames_have(frames, collector);
	frames->count = 0;
	for (u32 i = 0; i < count; i++) {
		in_script |= frames->of[i].origin == FRAME_MANAGED;
		if (!text_starts(frames->of[i].name, "Builtins_") &&
		    strcmp(frames->of[i].name, JIT_FRAME) != 0)
			frames_add(frames, frames->of[i]);
	}
	/* The event loop's own sleep is for no request in particular. */
	frames->marks.in_request &= in_script;
}

const struct runtime_ops node_ops = {
	.symbols = symbols,
	.state_size = sizeof(struct node),
	.open = node_open,
	.unwind = node_unwind,
	.revise = node_revise,
};
