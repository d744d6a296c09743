// SPDX-License-Identifier: MIT
#include "names/launch.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "elf/object.h"
#include "util/file.h"
#include "util/text.h"

#define MAX_INTERPRETERS 4

/* An extended shell pattern for programs that set something up and then run their arguments. */
#define WRAPPERS                                                                                   \
	"@(env|nice|ionice|chrt|taskset|numactl|timeout|time|nohup|setsid|stdbuf|setpriv|prlimit|" \
	"ld.so|ld-linux*|ld-musl-*|ld-2.*.so)"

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
		if (is_env && (text_starts(*words, "-C") || text_starts(*words, "--chdir")))
			return NULL; /* relative paths would mean other files from there on */
		if (!strcmp(*words, "--preload") && words[1])
			launch->preload = *++words;
		else if (!strcmp(*words, "--library-path") && words[1])
			launch->library_path = *++words;
		else if (text_starts(*words, "LD_PRELOAD="))
			launch->preload = strchr(*words, '=') + 1;
		else if (text_starts(*words, "LD_LIBRARY_PATH="))
			launch->library_path = strchr(*words, '=') + 1;
		else if (text_starts(*words, "PATH="))
			search = strchr(*words, '=') + 1;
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
	bool script = fd >= 0 && read(fd, line, sizeof(line) - 1) > 2 && text_starts(line, "#!");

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
	while (arguments && !fnmatch(WRAPPERS, text_basename(launch->program), FNM_EXTMATCH))
		arguments = follow_wrapper(launch, arguments);
	for (int i = 0; i < MAX_INTERPRETERS && follow_script(proc, launch->program); i++)
		;
}
