// SPDX-License-Identifier: MIT
/* Every edit in this file shortens a name in place, so one buffer size is enough for all. */
#include "names/spelling.h"

#include <string.h>

#include "names/demangle.h"
#include "util/name.h"
#include "util/text.h"

#define SPELLING_SIZE DEMANGLED_SIZE
#define DIGITS "0123456789"
#define MAX_NESTED_IMPLS 4

struct visitor {
	spelling_visitor *visit;
	void *context;
};

static void offer(const struct visitor *visitor, const char *spelling, enum spelling_kind kind)
{
	visitor->visit(visitor->context, spelling, kind);
}

static char *copy(char out[SPELLING_SIZE], const char *text)
{
	*(char *)mempcpy(out, text, strnlen(text, SPELLING_SIZE - 1)) = '\0';
	return out;
}

/*
 * Replaces each stretch of @text that begins with @start, and runs through the next @end if that is
 * not NULL. A stretch that is shorter than @with stays. Returns whether it replaced any.
 */
static bool replace(char *text, const char *start, const char *end, const char *with)
{
	char *out = text;
	const char *at = text, *found;

	while ((found = strstr(at, start))) {
		const char *after = found + strlen(start);

		after = end ? strstr(after, end) : after;
		if (!after)
			break;
		after += end ? strlen(end) : 0;
		if ((size_t)(after - found) < strlen(with))
			break;
		memmove(out, at, (size_t)(found - at));
		out = mempcpy(out + (found - at), with, strlen(with));
		at = after;
	}
	memmove(out, at, strlen(at) + 1);
	return at != text;
}

/* C++ */

/* Removes what the compiler and the standard library add, and the source code does not show. */
static char *drop_implicit(char *name)
{
	static const char *const namespaces[] = { "(anonymous namespace)::", "__cxx11::", "__1::",
						  "__ndk1::", "_V2::" };

	replace(name, "[abi:", "]", "");
	replace(name, " [clone ", "]", "");
	for (size_t i = 0; i < ARRAY_SIZE(namespaces); i++)
		replace(name, namespaces[i], NULL, "");
	return name;
}

static bool use_string_typedef(char *name)
{
	return replace(name,
		       "std::basic_string<char, std::char_traits<char>, std::allocator<char> >",
		       NULL, "std::string");
}

/* Whether @word looks like a library's inline namespace: v2, lts_20230802, abi_v3_1. */
static bool is_version(const char *word, size_t length)
{
	size_t stem = length;

	while (stem && strchr(DIGITS "_", word[stem - 1]))
		stem--;
	if (!stem || strcspn(word + stem, DIGITS) >= length - stem)
		return false;
	if (stem == 3 && text_starts(word, "lts"))
		return true;
	return (word[stem - 1] == 'v' || word[stem - 1] == 'V') &&
	       (stem == 1 || word[stem - 2] == '_');
}

/*
 * Removes the namespaces that is_version() accepts, and returns whether there were any. This is a
 * guess, as a symbol does not say which namespaces are inline. The outermost always stays.
 */
static bool drop_version_namespaces(char *name)
{
	const char *at = name;
	char *out = name;

	while (*at) {
		size_t length = 0;

		if (text_starts(at, "::"))
			while (name_is_word(at[2 + length]))
				length++;
		if (length && text_starts(at + 2 + length, "::") && is_version(at + 2, length))
			at += 2 + length;
		else
			*out++ = *at++;
	}
	*out = '\0';
	return out != at;
}

/* Turns Box<int>::put<char> into Box<int>::put. Returns whether it changed @name. */
static bool drop_last_arguments(char *name)
{
	for (const char *at = name; at && *at;) {
		size_t length = name_operator_length(name, at, NULL);
		const char *next = length	     ? at + length :
				   strchr("<(", *at) ? name_group_end(at) :
						       at + 1;

		if (*at == '<' && next && !*next) {
			name[at - name - (at > name && at[-1] == ' ')] = '\0';
			return true;
		}
		at = next;
	}
	return false;
}

/* Offers @name alone, and then with @parameters, with and without a qualifier such as const. */
static void offer_with_parameters(const struct visitor *visitor, const char *name,
				  const char *parameters, enum spelling_kind kind)
{
	const char *close = strrchr(parameters, ')');
	char text[SPELLING_SIZE];

	offer(visitor, name, kind);
	if (!close || snprintf(text, sizeof(text), "%s%s", name, parameters) >= SPELLING_SIZE)
		return;
	offer(visitor, text, kind);
	if (close[1]) {
		text[strlen(text) - strlen(close + 1)] = '\0';
		offer(visitor, text, kind);
	}
}

static void offer_cxx_templates(const struct visitor *visitor, const char *name,
				const char *parameters, enum spelling_kind kind)
{
	char text[SPELLING_SIZE];

	offer_with_parameters(visitor, name, parameters, kind);
	if (!strpbrk(name, "<("))
		return;
	if (drop_last_arguments(copy(text, name)))
		offer_with_parameters(visitor, text, parameters, kind);
	name_drop_arguments(text);
	offer_with_parameters(visitor, text, parameters, kind);
}

static void offer_cxx(const struct visitor *visitor, const struct function_names *names)
{
	char *signature = demangle(names->name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
	char name[SPELLING_SIZE], parameters[SPELLING_SIZE];
	bool changed;

	offer(visitor, drop_implicit(copy(name, names->full)),
	      names->has_return_type ? SPELLING_RETURN_TYPE : SPELLING_SOURCE);
	copy(name, names->bare);
	copy(parameters, signature && text_starts(signature, name) ? signature + strlen(name) : "");
	free(signature);
	offer_cxx_templates(visitor, name, parameters, SPELLING_SOURCE);
	offer_cxx_templates(visitor, drop_implicit(name), drop_implicit(parameters),
			    SPELLING_SOURCE);
	changed = use_string_typedef(name);
	if (use_string_typedef(parameters) || changed)
		offer_cxx_templates(visitor, name, parameters, SPELLING_SOURCE);
	changed = drop_version_namespaces(name);
	if (drop_version_namespaces(parameters) || changed)
		offer_cxx_templates(visitor, name, parameters, SPELLING_GUESS);
}

/*
 * A thunk adjusts `this` for a virtual method, and its symbol is the method's with offsets put in
 * after the "_Z". Returns what follows those, or NULL if @symbol is no thunk's.
 */
static const char *thunk_target(const char *symbol)
{
	bool covariant = text_starts(symbol, "_ZTc");
	const char *at;

	if (!text_starts(symbol, "_ZT"))
		return NULL;
	at = symbol + strlen("_ZT") + covariant;
	for (int offsets = 1 + covariant; offsets; offsets--) {
		if (*at != 'h' && *at != 'v')
			return NULL;
		at += 1 + strspn(at + 1, DIGITS "n_");
	}
	return at;
}

/* A thunk gets its method's spellings, because the compiler may have inlined the method into it. */
static void offer_thunk(const struct visitor *visitor, const char *target)
{
	char symbol[SPELLING_SIZE];
	struct function_names method = { .name = symbol };

	snprintf(symbol, sizeof(symbol), "_Z%s", target);
	if (!function_names_fill(&method) && method.full)
		offer_cxx(visitor, &method);
	function_names_release(&method);
}

/* Rust */

static void offer_with_and_without_crate(const struct visitor *visitor, const char *path,
					 enum spelling_kind kind)
{
	const char *after = path;

	offer(visitor, path, kind);
	while (name_is_word(*after))
		after++;
	if (text_starts(after, "::"))
		offer(visitor, after + 2, SPELLING_GUESS);
}

static void offer_rust_path(const struct visitor *visitor, const char *path,
			    enum spelling_kind kind)
{
	char text[SPELLING_SIZE];

	offer_with_and_without_crate(visitor, path, kind);
	if (replace(copy(text, path), "::<", NULL, "<"))
		offer_with_and_without_crate(visitor, text, kind);
	if (*text == '<' || !strchr(text, '<'))
		return;
	if (drop_last_arguments(text))
		offer_with_and_without_crate(visitor, text, kind);
	name_drop_arguments(text);
	offer_with_and_without_crate(visitor, text, kind);
}

/* Writes the method as Type::method. A method of &T or of dyn T counts as one of T. */
static void write_as_type(char out[SPELLING_SIZE], const struct rust_method *method)
{
	static const char *const prefixes[] = { "&", "mut ", "dyn " };
	int skipped = 0;

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts(method->type + skipped, prefixes[i]))
			skipped += (int)strlen(prefixes[i]);
	snprintf(out, SPELLING_SIZE, "%.*s%s", method->type_length - skipped,
		 method->type + skipped, method->rest);
}

static void offer_rust_trait(const struct visitor *visitor, const struct rust_method *method)
{
	/*
	 * A standard trait's path is only a guess. Otherwise core::* would match every method that
	 * the program implements for a standard trait.
	 */
	bool standard = text_starts(method->trait, "core::") ||
			text_starts(method->trait, "std::") ||
			text_starts(method->trait, "alloc::");
	char text[SPELLING_SIZE];

	snprintf(text, sizeof(text), "%.*s%s", method->trait_length, method->trait, method->rest);
	offer_rust_path(visitor, text, standard ? SPELLING_GUESS : SPELLING_SOURCE);
	snprintf(text, sizeof(text), "<%.*s as %.*s>%s", method->type_length, method->type,
		 method->trait_length, method->trait, method->rest);
	offer(visitor, text, SPELLING_SOURCE);
	name_drop_arguments(text + 1);
	offer(visitor, text, SPELLING_SOURCE);
}

static void offer_rust_name(const struct visitor *visitor, const char *name)
{
	char path[SPELLING_SIZE], next[SPELLING_SIZE];
	struct rust_method method;

	offer_rust_path(visitor, copy(path, name), SPELLING_SOURCE);
	for (int i = 0; i < MAX_NESTED_IMPLS && name_split_rust_method(path, &method); i++) {
		if (method.trait)
			offer_rust_trait(visitor, &method);
		write_as_type(next, &method);
		offer_rust_path(visitor, copy(path, next), SPELLING_SOURCE);
	}
}

static void offer_rust(const struct visitor *visitor, const struct function_names *names)
{
	char *with_hashes = demangle(names->name, DMGL_VERBOSE);
	char name[SPELLING_SIZE];

	if (with_hashes)
		offer(visitor, with_hashes, SPELLING_GUESS);
	free(with_hashes);
	offer_rust_name(visitor, names->bare);
	if (replace(copy(name, names->bare), "{closure#", "}", "{{closure}}"))
		offer_rust_name(visitor, name);
}

/* Go */

/* Offers net/http.Get, and http.Get. A dot in a path's last element is escaped in the symbol. */
static void offer_go_packages(const struct visitor *visitor, const char *name)
{
	char text[SPELLING_SIZE];
	size_t path_length;

	replace(copy(text, name), "%2e", NULL, ".");
	offer(visitor, text, SPELLING_SOURCE);
	path_length = strcspn(text, "[(");
	for (size_t i = 0; i < path_length; i++)
		if (text[i] == '/')
			offer(visitor, text + i + 1, SPELLING_GUESS);
}

/* Turns pkg.(*T).f into pkg.T.f. */
static bool drop_pointer_receiver(char *name)
{
	char *open = strstr(name, ".(*");
	const char *end = open ? name_group_end(open + 1) : NULL;

	if (!end)
		return false;
	memmove(name + (end - name) - 1, end, strlen(end) + 1);
	memmove(open + 1, open + 3, strlen(open + 3) + 1);
	return true;
}

static void offer_go_receivers(const struct visitor *visitor, const char *name)
{
	char text[SPELLING_SIZE];

	offer_go_packages(visitor, name);
	if (drop_pointer_receiver(copy(text, name)))
		offer_go_packages(visitor, text);
}

static char *drop_abi(char *name)
{
	char *ending = strrchr(name, '.');

	if (ending && (!strcmp(ending, GO_ABI0) || !strcmp(ending, ".abiinternal")))
		*ending = '\0';
	return name;
}

/* Turns f[go.shape.int] into f[int]. Go 1.18 and 1.19 number the arguments, as in int_0. */
static bool drop_shapes(char *name)
{
	if (!replace(name, "go.shape.", NULL, ""))
		return false;
	for (const char *digit = DIGITS; *digit; digit++) {
		replace(name, (char[]){ '_', *digit, ',', 0 }, NULL, ",");
		replace(name, (char[]){ '_', *digit, ']', 0 }, NULL, "]");
	}
	return true;
}

static void offer_go(const struct visitor *visitor, const char *symbol)
{
	char name[SPELLING_SIZE], text[SPELLING_SIZE];
	const char *open, *end;

	offer_go_receivers(visitor, drop_abi(copy(name, symbol)));
	open = strchr(name, '[');
	end = open ? name_group_end(open) : NULL;
	if (!end)
		return;
	if (drop_shapes(copy(text, name)))
		offer_go_receivers(visitor, text);
	/* Tracebacks and profiles show type arguments as [...]. */
	snprintf(text, sizeof(text), "%.*s[...]%s", (int)(open - name), name, end);
	offer_go_receivers(visitor, text);
	replace(text, "[...]", NULL, "");
	offer_go_receivers(visitor, text);
}

/* Writes pkg.(*T[int]).f.abi0 as pkg.T.f. */
static char *go_source_name(char out[SPELLING_SIZE], const char *symbol)
{
	char *open = strchr(drop_abi(copy(out, symbol)), '[');
	const char *end = open ? name_group_end(open) : NULL;

	if (end)
		memmove(open, end, strlen(end) + 1);
	drop_pointer_receiver(out);
	return out;
}

bool function_may_wrap(const char *wrapper, const char *function, bool go)
{
	char own[SPELLING_SIZE], other[SPELLING_SIZE];
	const char *target = thunk_target(wrapper);

	if (target)
		return text_starts(function, "_Z") && !strcmp(function + strlen("_Z"), target);
	/* A generic function's go.shape instance holds the real code, so it is not a wrapper. */
	return go && !strstr(wrapper, "go.shape.") &&
	       !strcmp(go_source_name(own, wrapper), go_source_name(other, function));
}

void function_spellings(const struct function_names *names, spelling_visitor *visit, void *context)
{
	const struct visitor visitor = { .visit = visit, .context = context };

	if (!names->full && names->go)
		offer_go(&visitor, names->name);
	else if (!names->full || symbol_is_part(names->name))
		return;
	else if (text_starts(names->name, "_R") || rust_hash(names->name))
		offer_rust(&visitor, names);
	else if (thunk_target(names->name))
		offer_thunk(&visitor, thunk_target(names->name));
	else
		offer_cxx(&visitor, names);
}
