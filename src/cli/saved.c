// SPDX-License-Identifier: MIT
#include "cli/saved.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "cli/views.h"

int saved_open(struct replay *replay, const char *path, struct options *options,
	       struct error *error)
{
	bool standard = !strcmp(path, "-");
	struct reader *reader = &replay->reader;
	int fd;

	*replay = (struct replay){ .excerpt = options->excerpt };
	reader->name = standard ? "standard input" : path;
	reader->views = all_views;
	signal(SIGXFSZ, SIG_IGN);
	/* With one output, a reader that has seen enough ends the replay quietly, like cat. */
	if (options->outputs.count > 1)
		signal(SIGPIPE, SIG_IGN);
	fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	reader->text = fd < 0 ? NULL : fdopen(fd, "r");
	if (!reader->text || fstat(fd, &options->saved[options->saved_count++]))
		return error_set(error, -EINVAL, "give the path of a saved .jsonl run",
				 "cannot read %s: %s", reader->name, strerror(errno));
	return replay_survey(replay, error);
}
