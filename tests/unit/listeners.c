// SPDX-License-Identifier: MIT
/* Which process an endpoint gets, among made-up listeners. */
#include "bpf/host/request_listeners.h"

#include <arpa/inet.h>

#include "unit.h"

enum {
	HOST = 1,
	CONTAINER,
	OTHER_CONTAINER
};

#define V4(text) "::ffff:" text

static struct socket_address address_of(u32 netns, const char *ip)
{
	struct socket_address address = { .netns = netns, .port = 80, .protocol = PROTOCOL_TCP };

	assert_int_equal(inet_pton(AF_INET6, ip, address.ip), 1);
	return address;
}

static bool has_address(void *unused, u32 netns, const struct in6_addr *ip)
{
	static const struct {
		u32 netns;
		const char *ip;
	} owned[] = {
		{ HOST, V4("10.0.0.1") },      { CONTAINER, V4("10.0.0.2") },
		{ CONTAINER, V4("10.0.0.1") }, { CONTAINER, "fd00::2" },
		{ CONTAINER, V4("10.0.0.3") }, { OTHER_CONTAINER, V4("10.0.0.3") },
	};

	for (size_t i = 0; i < sizeof(owned) / sizeof(*owned); i++) {
		struct socket_address address = address_of(netns, owned[i].ip);

		if (owned[i].netns == netns && !memcmp(address.ip, ip, sizeof(*ip)))
			return true;
	}
	return false;
}

static struct listeners listeners = { .has_address = has_address };

static int clear(void **unused)
{
	vec_clear(&listeners.all, free);
	return 0;
}

/* A lower @pid is an older process. */
static struct core_listener *listen_on(u32 pid, u32 netns, const char *ip)
{
	struct core_listener *listener = vec_push_new(&listeners.all, sizeof(*listener));

	assert_non_null(listener);
	*listener = (struct core_listener){ address_of(netns, ip), .who = { pid, pid, pid } };
	return listener;
}

static u32 pid_for(struct core_endpoint endpoint)
{
	const struct core_listener *listener = listeners_match(&listeners, &endpoint);

	return listener ? listener->who.pid : 0;
}

static u32 called(u32 netns, const char *ip)
{
	return pid_for((struct core_endpoint){ address_of(netns, ip), .side = SIDE_CLIENT });
}

static void the_closest_address_wins(void **unused)
{
	listen_on(10, HOST, "::")->ipv6_only = true;
	assert_int_equal(called(HOST, V4("127.0.0.1")), 0);
	listen_on(11, HOST, "::");
	assert_int_equal(called(HOST, V4("127.0.0.1")), 11);
	listen_on(12, HOST, V4("0.0.0.0"));
	assert_int_equal(called(HOST, V4("127.0.0.1")), 12);
	listen_on(13, HOST, V4("127.0.0.1"));
	assert_int_equal(called(HOST, V4("127.0.0.1")), 13);
	assert_int_equal(called(HOST, V4("127.0.0.2")), 12);
	assert_int_equal(called(HOST, "::1"), 10);
}

static void the_port_and_the_protocol_must_match(void **unused)
{
	listen_on(10, HOST, "::")->address.port = 81;
	listen_on(11, HOST, "::")->address.protocol = PROTOCOL_UDP;
	assert_int_equal(called(HOST, "::1"), 0);
}

static void the_oldest_holder_wins_unless_it_is_an_init(void **unused)
{
	listen_on(1, HOST, "::");
	assert_int_equal(called(HOST, "::1"), 1);
	listen_on(5, HOST, "::")->comm = comm_of("systemd");
	listen_on(30, HOST, "::");
	listen_on(20, HOST, "::");
	listen_on(40, HOST, "::");
	assert_int_equal(called(HOST, "::1"), 20);
}

static void a_remote_address_gets_no_process(void **unused)
{
	listen_on(10, HOST, "::");
	listen_on(11, HOST, V4("192.0.2.1"));
	assert_int_equal(called(HOST, V4("192.0.2.1")), 0);
	assert_int_equal(called(HOST, "2001:db8::1"), 0);
}

static void an_address_leads_to_the_namespace_that_has_it(void **unused)
{
	listen_on(10, CONTAINER, "::");
	listen_on(11, OTHER_CONTAINER, "::");
	assert_int_equal(called(HOST, V4("10.0.0.2")), 10);
	assert_int_equal(called(HOST, "fd00::2"), 10);
	assert_int_equal(called(HOST, V4("127.0.0.1")), 0);
	assert_int_equal(called(HOST, V4("10.0.0.1")), 0);
	assert_int_equal(called(HOST, V4("10.0.0.3")), 0);
	assert_int_equal(called(OTHER_CONTAINER, V4("10.0.0.3")), 11);
}

static void a_served_address_is_in_its_own_namespace(void **unused)
{
	struct core_endpoint served = { address_of(HOST, V4("10.0.0.2")), .side = SIDE_SERVER };

	listen_on(10, CONTAINER, "::");
	listen_on(11, HOST, "::");
	assert_int_equal(pid_for(served), 11);
}

static void a_path_is_matched_by_its_binding(void **unused)
{
	struct core_endpoint peer = { { { 7 }, HOST, 0, PROTOCOL_UNIX }, .side = SIDE_CLIENT };

	for (u32 pid = 10; pid <= 11; pid++) {
		struct core_listener *listener = listen_on(pid, CONTAINER, "::");

		listener->address = (struct socket_address){ { 7 }, CONTAINER, 0, PROTOCOL_UNIX };
		listener->binding = pid;
	}
	assert_int_equal(pid_for(peer), 0);
	peer.binding = 11;
	assert_int_equal(pid_for(peer), 11);
}

#define TEST(name) cmocka_unit_test_teardown(name, clear)

UNIT_MAIN(TEST(the_closest_address_wins), TEST(the_port_and_the_protocol_must_match),
	  TEST(the_oldest_holder_wins_unless_it_is_an_init), TEST(a_remote_address_gets_no_process),
	  TEST(an_address_leads_to_the_namespace_that_has_it),
	  TEST(a_served_address_is_in_its_own_namespace), TEST(a_path_is_matched_by_its_binding))
