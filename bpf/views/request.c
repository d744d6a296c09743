// SPDX-License-Identifier: MIT
/* The loader's part of requests and calls: chooses and attaches the socket hooks. */
#include <bpf/btf.h>

#include "bpf/host/attach.h"
#include "bpf/host/request_endpoints.h"
#include "util/machine.h"

/* What stands in for the tracepoints before Linux 6.3. A kretprobe would miss blocked readers. */
static const struct {
	const char *function;
	enum socket_argument argument;
	bool sends;
	bool optional;
} kprobes[] = {
	{ "security_socket_sendmsg", ARGUMENT_SOCKET, .sends = true },
	{ "inet_sendpage", ARGUMENT_SOCKET, .sends = true, .optional = true },
	{ "unix_stream_sendpage", ARGUMENT_SOCKET, .sends = true, .optional = true },
	{ "tcp_rcv_space_adjust", ARGUMENT_SOCK },
	{ "skb_consume_udp", ARGUMENT_SOCK },
	{ "unix_stream_read_actor", ARGUMENT_READ_STATE, .optional = true },
};

static int prepare(struct core *core, const struct btf *kernel, const struct config *run,
		   struct error *error)
{
	const struct core_bpf *object = core->object;
	struct core_config *config = &object->rodata->config;
	bool tracepoints =
		btf__find_by_name_kind(kernel, "btf_trace_sock_send_length", BTF_KIND_TYPEDEF) > 0;
	struct error refusal;

	if (config->sockets && !tracepoints && machine_kprobes("", &refusal)) {
		debug("no requests: %s", refusal.cause);
		config->sockets = false;
	}
	if (!config->sockets && !run->no_requests)
		core->why_no_requests =
			config->locked_down ?
				"kernel lockdown hides sockets" :
				"before Linux 6.3 sockets need kprobes, which do not work here";
	if (!config->sockets && run->downstream)
		return error_set(error, -ENOTSUP, "leave it out, and name the peers as targets",
				 "--downstream follows requests, but %s", core->why_no_requests);
	config->socket_kprobes = config->sockets && !tracepoints;
	bpf_program__set_autoload(object->progs.socket_send, config->sockets && tracepoints);
	bpf_program__set_autoload(object->progs.socket_recv, config->sockets && tracepoints);
	bpf_program__set_autoload(object->progs.socket_send_probe, config->socket_kprobes);
	bpf_program__set_autoload(object->progs.socket_recv_probe, config->socket_kprobes);
	bpf_program__set_autoload(object->progs.socket_change, config->sockets);
	bpf_program__set_autoload(object->progs.sweep_sockets, config->sockets);
	bpf_program__set_autoload(object->progs.scan_sockets, config->sockets);
	bpf_program__set_autoload(object->progs.add_downstream, config->downstream);
	bpf_map__set_autocreate(object->maps.chosen_peers, config->downstream);
	bpf_map__set_max_entries(object->maps.sockets, config->sockets ? MAX_SOCKETS : 1);
	bpf_map__set_max_entries(object->maps.unix_stamps, config->sockets ? UNIX_STAMPS : 1);
	bpf_map__set_max_entries(object->maps.listener_scratch, 1);
	return 0;
}

static int attach_kprobes(struct core *core)
{
	if (!core->object->rodata->config.socket_kprobes)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(kprobes); i++) {
		LIBBPF_OPTS(bpf_kprobe_opts, options, .bpf_cookie = kprobes[i].argument);
		const struct bpf_program *program = kprobes[i].sends ?
							    core->object->progs.socket_send_probe :
							    core->object->progs.socket_recv_probe;
		int result = core_keep_link(core, bpf_program__attach_kprobe_opts(
							  program, kprobes[i].function, &options));

		if (!result || (result == -ENOENT && kprobes[i].optional))
			continue;
		debug("no requests: cannot probe %s: %s", kprobes[i].function, strerror(-result));
		core->refused.sockets = core->retry = result != -EMFILE && result != -ENOMEM;
		return result;
	}
	return 0;
}

const struct bpf_view request_bpf_view = {
	.programs = { { "socket_send", PROGRAM_HOOK, "sock", "sock_send_length" },
		      { "socket_recv", PROGRAM_HOOK, "sock", "sock_recv_length" },
		      { "socket_change", PROGRAM_HOOK, "sock", "inet_sock_set_state" },
		      { "sweep_sockets", PROGRAM_AT_BOUNDARY } },
	.prepare = prepare,
	.attach = attach_kprobes,
	.open = endpoints_open,
	.poll = endpoints_poll,
	.settle = endpoints_settle,
	.close = free,
};
