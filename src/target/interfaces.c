// SPDX-License-Identifier: MIT
#include "target/interfaces.h"

#include <arpa/inet.h>

#include "util/file.h"

#define LINE_SIZE 128

static int add(struct map *addresses, const struct in6_addr *ip)
{
	uint64_t halves[2];

	memcpy(halves, ip, sizeof(halves));
	return map_put(addresses, halves[0], halves[1], addresses);
}

/*
 * A leaf of the trie is a line "|-- ADDRESS", and its routes follow. A local route with a shorter
 * prefix is left out, because a transparent proxy has one for every remote address.
 */
static int read_ipv4(FILE *trie, struct map *addresses)
{
	struct in6_addr ip = { .s6_addr = { [10] = 0xff, [11] = 0xff } };
	char line[LINE_SIZE], text[INET_ADDRSTRLEN];
	int result = 0;

	while (!result && fgets(line, sizeof(line), trie)) {
		if (sscanf(line, " |-- %15s", text) == 1)
			inet_pton(AF_INET, text, &ip.s6_addr32[3]);
		else if (strstr(line, "/32 host LOCAL"))
			result = add(addresses, &ip);
	}
	return result;
}

/* Each line begins with an address as 32 hexadecimal digits. */
static int read_ipv6(FILE *list, struct map *addresses)
{
	char line[LINE_SIZE];
	struct in6_addr ip;
	int result = 0;

	while (!result && fgets(line, sizeof(line), list) && strlen(line) > 2 * sizeof(ip)) {
		for (size_t i = 0; i < sizeof(ip); i++)
			ip.s6_addr[i] = (uint8_t)strtoul(
				(char[]){ line[2 * i], line[2 * i + 1], '\0' }, NULL, 16);
		result = add(addresses, &ip);
	}
	return result;
}

int interfaces_list(int proc, int pid, struct map *addresses)
{
	FILE *trie = file_open(proc, "%d/net/fib_trie", pid);
	FILE *list = file_open(proc, "%d/net/if_inet6", pid);
	int result = trie ? read_ipv4(trie, addresses) : 0;

	if (!result && list)
		result = read_ipv6(list, addresses);
	if (trie)
		fclose(trie);
	if (list)
		fclose(list);
	return result;
}
