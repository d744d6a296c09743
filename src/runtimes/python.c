// SPDX-License-Identifier: MIT
#include "runtimes/python.h"

#include "runtimes/python_layouts.h"
#include "runtimes/python_lines.h"
#include "util/text.h"

/* These are the same in every version. */
#define TYPE_AT 8
#define TYPE_NAME_AT 24
#define LENGTH_AT 16 /* of a string, or of bytes */
#define STRING_STATE_AT 32
#define BYTES_AT 32
#define STRING_COMPACT 0x20
#define STRING_ASCII 0x40

#define FIRST_C_OWNER 3 /* from 3.12 on, a frame with such an owner stands for a call from C */
#define LONGEST_STRING 400
#define LARGEST_LINE_TABLE (256 << 10)
#define UNKNOWN_FRAME "[python]"

enum {
	STATE,
	VERSION,
	CODE_TYPE,
	STRING_TYPE,
	BYTES_TYPE,
};

struct python {
	u32 minor;
	struct python_layout layout;
};

/* The memo of a code object. Its line table follows the name. */
struct code {
	u64 check;
	enum frame_rank rank;
	bool is_shim; /* from 3.13 on, one stands between a class's caller and its __init__ */
	bool is_built_in;
	bool is_cut_short; /* the stack's reads ran out, so it may lack its lines */
	struct line_table lines;
	char function[];
};

static bool python_open(struct runtime *runtime)
{
	struct python *python = runtime->state;
	const char *named = strstr(runtime->file.name, "python3.");

	/* Py_Version came with 3.11. */
	python->minor = runtime_number(runtime, runtime_symbol(runtime, VERSION), 4) >> 16 & 0xff;
	if (!python->minor && named)
		python->minor = (u8)strtoul(named + strlen("python3."), NULL, 10);
	if (python->minor)
		snprintf(runtime->layout.label.version, RUNTIME_VERSION_SIZE, "3.%u",
			 python->minor);
	runtime->address = runtime_symbol(runtime, STATE);
	runtime->layout.state_size = (u32)runtime->file.symbols[STATE].size;
	runtime->layout.label.known =
		runtime_read(runtime, runtime->address, &(u8){ 0 }, 1) &&
		python_layout_of(runtime, runtime->address, python->minor, &python->layout);
	runtime->layout.python = python->layout.path;
	return true;
}

/*
 * A program that embeds libpython can have the live copy of a type, by a copy relocation. So a type
 * is known by the address of its name.
 */
static bool has_type(const struct runtime *runtime, u64 object, u32 symbol)
{
	u64 name = runtime_word(runtime, runtime_word(runtime, object + TYPE_AT) + TYPE_NAME_AT);

	return name &&
	       name == runtime_word(runtime, runtime_symbol(runtime, symbol) + TYPE_NAME_AT);
}

/* Of a string that is too long, this gives the end. */
static bool read_string(const struct runtime *runtime, u64 string, char out[LONGEST_STRING])
{
	const struct python_layout *layout = &((const struct python *)runtime->state)->layout;
	u64 state = runtime_number(runtime, string + STRING_STATE_AT, 1), width = state >> 2 & 7;
	u64 length = runtime_word(runtime, string + LENGTH_AT);
	u64 count = min_u64(length, LONGEST_STRING / 2);
	u8 units[LONGEST_STRING / 2 * sizeof(u32)];

	if (!has_type(runtime, string, STRING_TYPE) || !(state & STRING_COMPACT) || !width ||
	    width > sizeof(u32))
		return false;
	string += state & STRING_ASCII ? layout->ascii_size : layout->compact_size;
	if (!runtime_read(runtime, string + (length - count) * width, units, count * width))
		return false;
	name_from_units(out, LONGEST_STRING, units, count, width);
	return true;
}

/* Sets @shown to the part of @path that an import names. */
static enum frame_rank rank_of(const char *name, const char *path, const char **shown)
{
	bool found;

	*shown = path_after(path, "-packages/", &found);
	if (found)
		return RANK_LIBRARY;
	*shown = path_after(path, "/python3.", &found);
	if (found && (*shown)[strspn(*shown, "0123456789")] == '/') {
		*shown = strchr(*shown, '/') + 1;
		return RANK_PLUMBING;
	}
	*shown = text_basename(path);
	if (text_starts(path, "<frozen "))
		return RANK_PLUMBING;
	return text_ends(name, ">") ? RANK_LIBRARY : RANK_OWN; /* as <module> and <lambda> do */
}

/* Returns NULL if @address has no code object. */
static const struct code *read_code(const struct runtime *runtime, u64 address)
{
	const struct python *python = runtime->state;
	const struct python_layout *layout = &python->layout;
	u64 name_at = runtime_word(runtime, address + layout->path.name);
	u64 file_at = runtime_word(runtime, address + layout->path.file);
	u64 table = runtime_word(runtime, address + layout->line_table);
	u32 first_line = (u32)runtime_number(runtime, address + layout->path.first_line, 4);
	char name[LONGEST_STRING], path[LONGEST_STRING], function[LONGEST_FRAME_NAME];
	size_t name_size, table_size;
	enum frame_rank rank;
	const char *shown;
	struct code *code;

	if (!has_type(runtime, address, CODE_TYPE) || !read_string(runtime, name_at, name) ||
	    !read_string(runtime, file_at, path))
		return NULL;
	rank = rank_of(name, path, &shown);
	name_size = strlen(text_format(function, sizeof(function), "%s (%s)", name, shown)) + 1;
	table_size = has_type(runtime, table, BYTES_TYPE) ?
			     min_u64(runtime_word(runtime, table + LENGTH_AT), LARGEST_LINE_TABLE) :
			     0;
	code = memo_add(runtime, 0, address, sizeof(*code) + name_size + table_size);
	if (!code)
		return NULL;
	code->check = python_check(name_at, first_line, file_at);
	code->rank = rank;
	code->is_shim = name_at == file_at;
	code->is_built_in = code->is_shim || text_starts(path, "<frozen ");
	code->lines = (struct line_table){ mempcpy(code->function, function, name_size), table_size,
					   first_line, python->minor };
	if (!runtime_read(runtime, table + BYTES_AT, code->function + name_size, table_size))
		code->lines = (struct line_table){ 0 };
	code->is_cut_short = !runtime->store->memory.fetches_left;
	return code;
}

/*
 * Whether @code is still the object that was captured. The check is 0 for one in the interpreter's
 * own file, which BPF does not read from another thread.
 */
static bool is_captured(const struct code *code, const struct captured_frame *captured)
{
	u64 check = captured->check & ~0xffULL;

	return code && (check ? code->check == check : code->is_built_in);
}

static void add_frame(const struct runtime *runtime, struct frames *frames,
		      const struct captured_frame *captured)
{
	const struct python *python = runtime->state;
	const struct code *code = memo_find(runtime, 0, captured->at);
	s64 offset = python->layout.instructions ?
			     (s64)(captured->value - captured->at - python->layout.instructions) :
			     (s64)(s32)captured->value * (python->minor == 9 ? 1 : 2);

	if (!is_captured(code, captured) ||
	    (code->is_cut_short && runtime->store->memory.fetches_left))
		code = read_code(runtime, captured->at);
	if (!is_captured(code, captured))
		frames_add_managed(frames, UNKNOWN_FRAME, 0, RANK_PLUMBING);
	else if (!code->is_shim)
		frames_add_managed(frames, code->function,
				   python_line_at(&code->lines, offset < 0 ? 0 : (u64)offset),
				   code->rank);
}

/* Whether this is the outermost of the frames that one native call of the interpreter runs. */
static bool is_entry(const struct python *python, const struct captured_frame *captured)
{
	u8 mark = (u8)captured->check;

	return python->minor < 11 || mark >= (python->minor == 11 ? 1 : FIRST_C_OWNER);
}

/* Adds the frames of the next @calls of the interpreter. */
static void add_calls(const struct runtime *runtime, struct runtime_walk *walk, u32 calls)
{
	const struct python *python = runtime->state;

	while (calls && walk->captured_used < walk->captured_count) {
		const struct captured_frame *captured = &walk->captured[walk->captured_used++];

		calls -= is_entry(python, captured);
		if (python->minor < 12 || !is_entry(python, captured))
			add_frame(runtime, walk->frames, captured);
	}
}

static bool runs_bytecode(const struct frame *frame)
{
	return frame->origin == FRAME_OF_ENGINE &&
	       text_starts(frame->name, "_PyEval_EvalFrameDefault");
}

/*
 * Each native call of the interpreter takes the Python frames that it runs. The two lists can
 * differ at their inner ends, where a call is half made or is in a cold part that has no symbol.
 * So they are matched from their outer ends, if they have those.
 */
static void python_revise(struct runtime *runtime, struct runtime_walk *walk)
{
	static const char *const collector[] = { "gc_collect_main", "_PyGC_Collect",
						 "collect_with_callback", NULL };
	static struct frame native[MAX_USER_FRAMES];
	struct frames *frames = walk->frames;
	u32 count = frames->count;
	bool entered = false;
	int unmatched = 0;

	frames->marks.gc = frames_have(frames, collector);
	if (!walk->captured_count)
		return;
	memcpy(native, frames->of, count * sizeof(*native));
	frames->count = 0;
	frames->complete &= walk->captured_all;
	for (u32 i = 0; frames->complete && i < walk->captured_count; i++)
		unmatched += is_entry(runtime->state, &walk->captured[i]);
	for (u32 i = 0; frames->complete && i < count; i++)
		unmatched -= runs_bytecode(&native[i]);
	for (const struct frame *frame = native; frame < native + count; frame++) {
		if (frame->origin == FRAME_NATIVE && !text_starts(frame->name, "py::"))
			frames_add(frames, *frame); /* -X perf adds a trampoline for each call */
		if (frame->origin == FRAME_OF_ENGINE && !entered && unmatched > 0)
			add_calls(runtime, walk, (u32)unmatched);
		entered |= frame->origin == FRAME_OF_ENGINE;
		if (runs_bytecode(frame) && unmatched++ >= 0)
			add_calls(runtime, walk, 1);
	}
	add_calls(runtime, walk, MAX_CAPTURED);
}

const struct runtime_ops python_ops = {
	.symbols = (const char *const[]){ [STATE] = "_PyRuntime",
					  [VERSION] = "Py_Version",
					  [CODE_TYPE] = "PyCode_Type",
					  [STRING_TYPE] = "PyUnicode_Type",
					  [BYTES_TYPE] = "PyBytes_Type",
					  NULL },
	.state_size = sizeof(struct python),
	.open = python_open,
	.revise = python_revise,
};
