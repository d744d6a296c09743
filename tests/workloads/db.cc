// SPDX-License-Identifier: MIT
// The database of the docs' examples. It writes until its standard input ends.
#include <fcntl.h>
#include <poll.h>
#include <sys/sdt.h>
#include <unistd.h>

#include <cstdlib>

namespace rocksdb
{
struct DBImpl {
	int fd;
	void Write(char *value) const;
};

__attribute__((noinline)) void DBImpl::Write(char *value) const
{
	STAP_PROBE(posix, write);
	if (pwrite(fd, value, 1, 0) != 1)
		abort();
	STAP_PROBE(posix, write_end);
}
} // namespace rocksdb

extern "C" __attribute__((noinline)) void put(const rocksdb::DBImpl *db)
{
	char *value = static_cast<char *>(calloc(1, 1));

	db->Write(value);
	free(value);
}

int main()
{
	const rocksdb::DBImpl db{ open("data", O_WRONLY | O_CREAT, 0600) };
	pollfd input{ STDIN_FILENO, POLLIN, 0 };

	do
		put(&db);
	while (!poll(&input, 1, 20));
	return 0;
}
