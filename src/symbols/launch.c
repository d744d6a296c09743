// SPDX-License-Identifier: MIT
#include "symbols/launch.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "symbols/object.h"
#include "util/file.h"
#include "util/text.h"

#define MAX_INTERPRETERS 4

/* Whether @path is a program that sets something up and then runs the rest of its arguments. */
static bool is_wrapper(const char *path)
{
	static const char *const names[] = {
		"env",	   "nice",  "ionice",	 "chrt",      "taskset",   "numactl",
		"timeout", "time",  "nohup",	 "setsid",    "stdbuf",	   "setpriv",
		"prlimit", "ld.so", "ld-linux*", "ld-musl-*", "ld-2.*.so",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!fnmatch(names[i], text_basename(path), 0))
			return true;
	return false;
}

/* The rest of @word if it begins with @start, or else NULL. */
static const char *after(const char *word, const char *start)
{
	return !strncmp(word, start, strlen(start)) ? word + strlen(start) : NULL;
}

/*
 * Reads a wrapper's arguments up to the program that it runs, which becomes `launch->program`.
 * Returns the arguments after that program, or NULL if no program is found.
 */
static char *const *follow_wrapper(struct launch *launch, char *const *words)
{
	bool is_env = !strcmp(text_basename(launch->program), "env");
	const char *search = getenv("PATH");
	char path[PATH_MAX];

	for (; *words; words++) {
		if (is_env && (after(*words, "-C") || after(*words, "--chdir")))
			return NULL; /* relative paths would mean other files from there on */
		if (!strcmp(*words, "--preload") && words[1])
			launch->preload = *++words;
		else if (!strcmp(*words, "--library-path") && words[1])
			launch->library_path = *++words;
		else if (after(*words, "LD_PRELOAD="))
			launch->preload = after(*words, "LD_PRELOAD=");
		else if (after(*words, "LD_LIBRARY_PATH="))
			launch->library_path = after(*words, "LD_LIBRARY_PATH=");
		else if (after(*words, "PATH="))
			search = after(*words, "PATH=");
		else if (**words != '-' && !program_find(*words, search, path))
			break;
	}
	if (!*words)
		return NULL;
	memcpy(launch->program, path, sizeof(path));
	return words + 1;
}

/*
 * Replaces a script's @path with its interpreter's, looking through env(1). False if it is not a
 * script, or if the interpreter is not found.
 */
static bool follow_script(int proc, char path[PATH_MAX])
{
	int fd = open_as_seen_by(proc, 0, path);
	char line[256] = "", *word, *rest;
	bool script = fd >= 0 && read(fd, line, sizeof(line) - 1) > 2 && !strncmp(line, "#!", 2);

	if (fd >= 0)
		close(fd);
	line[strcspn(line, "\n")] = '\0';
	word = script ? strtok_r(line + 2, " \t", &rest) : NULL;
	if (word && !strcmp(text_basename(word), "env"))
		while ((word = strtok_r(NULL, " \t", &rest)) && (*word == '-' || strchr(word, '=')))
			;
	return word && !program_find(word, getenv("PATH"), path);
}

void launch_resolve(struct launch *launch, int proc, const char *path, char *const *arguments)
{
	*launch = (struct launch){ .preload = getenv("LD_PRELOAD"),
				   .library_path = getenv("LD_LIBRARY_PATH") };
	snprintf(launch->program, sizeof(launch->program), "%s", path);
	while (arguments && is_wrapper(launch->program))
		arguments = follow_wrapper(launch, arguments);
	launch->arguments = arguments;
	for (int i = 0; i < MAX_INTERPRETERS && follow_script(proc, launch->program); i++)
		;
}
