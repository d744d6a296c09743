// SPDX-License-Identifier: MIT
/*
 * For each line "WHAT COUNT" that it reads, makes that many and prints the nanoseconds that one
 * took. Pin it to one CPU. WHAT is one of:
 *
 *   trip    a round trip on loopback TCP, whose four socket calls one thread makes
 *   relay   the same between two processes, so with two switches
 *   accept  takes a connection at the port that its first line names, and keeps it
 */
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "workload.h"

static struct sockaddr_in address = { .sin_family = AF_INET };

static void connect_pair(int listener, int ends[2])
{
	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	require(ends[0] >= 0 && !connect(ends[0], (void *)&address, sizeof(address)), "connect");
	ends[1] = accept(listener, NULL, NULL);
	for (int i = 0; i < 2; i++)
		require(!setsockopt(ends[i], SOL_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)),
			"end");
}

static void pass(int to, int from)
{
	char byte = 0;

	require(send(to, &byte, 1, 0) == 1 && recv(from, &byte, 1, 0) == 1, "pass");
}

static void echo(const int ends[2])
{
	char byte;

	close(ends[0]);
	while (recv(ends[1], &byte, 1, 0) == 1 && send(ends[1], &byte, 1, 0) == 1)
		;
	_exit(0);
}

int main(void)
{
	int listener = socket(AF_INET, SOCK_STREAM, 0), own[2], relayed[2];
	char line[64];

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	require(listener >= 0 && !bind(listener, (void *)&address, sizeof(address)) &&
			!listen(listener, 128) &&
			!getsockname(listener, (void *)&address, &(socklen_t){ sizeof(address) }),
		"listen");
	connect_pair(listener, relayed);
	if (!fork())
		echo(relayed);
	connect_pair(listener, own);
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("ready %d\n", ntohs(address.sin_port));
	while (fgets(line, sizeof(line), stdin) && strchr(line, ' ')) {
		long count = number(strchr(line, ' '));
		long long began = now();

		for (long i = 0; i < count; i++) {
			if (line[0] == 't') {
				pass(own[0], own[1]);
				pass(own[1], own[0]);
			} else if (line[0] == 'r') {
				pass(relayed[0], relayed[0]);
			} else {
				require(accept(listener, NULL, NULL) >= 0, "accept");
			}
		}
		printf("%.1f\n", (double)(now() - began) / (double)count);
	}
	return 0;
}
