"""Local peers are named by their processes, and --downstream adds those to the run."""
import runpy
import shutil
import socket
import subprocess
import sys
from collections import namedtuple

import pytest

from counters import children_of
from harness import PROCSTAT, ROOT, wait_until

RELAY = ROOT / "tests/workloads/relay.py"
ANY_PORT = "tcp,127.0.0.1,0"
Relay = namedtuple("Relay", "name pid address port process")
call = runpy.run_path(str(RELAY))["call"]


def relay(lab, address, *peers, prefix=()):
    name = lab.new_name()
    process = lab.popen([*prefix, sys.executable, "-SI", RELAY, name, address, *peers])
    address = process.stdout.readline().strip()
    assert address
    return Relay(name, process.pid, address, address.split(",")[-1], process)


def named(run):
    return {peer["address"]: (peer["peer_pid"], peer["peer_comm"], peer["peer_address"])
            for peer in run.all("peer", scope="total")}


def call_until(run, head, text):
    """A peer's own calls are seen only once it has been added, so each hop takes a request."""
    run.until(lambda: call(head.address) or text in run.errors, repr(text))


def test_peers_are_named_after_their_connections_have_closed(bpf_lab):
    tcp, udp = relay(bpf_lab, ANY_PORT), relay(bpf_lab, "udp,127.0.0.1,0")
    path = f"{bpf_lab.new_name()}.sock"
    (bpf_lab.dir / "other").mkdir()
    relay(bpf_lab, f"unix,{path}", prefix=["env", "-C", "other"])  # older, with the same name
    unix = relay(bpf_lab, f"unix,{path}")
    head = relay(bpf_lab, ANY_PORT, tcp.address, udp.address, unix.address)
    run = bpf_lab.watch("-p", head.pid)
    with run.suspended():
        call(head.address)
    assert named(run.stop()) == {
        address: (peer.pid, peer.name, address) for peer, address in
        ((tcp, f"127.0.0.1:{tcp.port}"), (udp, f"127.0.0.1:{udp.port}"), (unix, path))}
    assert run.one("request", scope="total")["pid"] == head.pid


@pytest.mark.host
def test_a_peer_in_another_network_namespace(bpf_lab):
    def inside(holder):
        return ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]

    def configure(holder, commands):
        return subprocess.run([*inside(holder), "ip", "-batch", "-"], input=commands, text=True)

    far = relay(bpf_lab, "tcp,::,80", prefix=["unshare", "--net"])
    # It has the same port in the caller's namespace, which lacks the address.
    near = relay(bpf_lab, "tcp,0.0.0.0,80", prefix=["unshare", "--net"])
    if not shutil.which("ip") or configure(
            near, f"link add v0 type veth peer name v1 netns {far.pid}\n").returncode:
        pytest.skip("needs ip and veth")
    configure(near, "address add 192.0.2.1/24 dev v0\nlink set v0 up\nlink set lo up\n")
    configure(far, "address add 192.0.2.2/24 dev v1\nlink set v1 up\n")
    head = relay(bpf_lab, "unix,head", "tcp,192.0.2.2,80", "tcp,192.0.2.1,80", "tcp,127.0.0.1,80",
                 prefix=inside(near))
    run = bpf_lab.watch("-p", f"{head.pid},{near.pid}")
    call(f"unix,{bpf_lab.dir}/head")
    assert named(run.stop()) == {"192.0.2.2:80": (far.pid, far.name, "[::]:80"),
                                 "192.0.2.1:80": (near.pid, near.name, "0.0.0.0:80"),
                                 "127.0.0.1:80": (near.pid, near.name, "0.0.0.0:80")}
    assert {(row["address"], row["pid"], row["count"]) for row in run.all("request", scope="total")
            } == {("0.0.0.0:80", near.pid, 2), ("head", head.pid, 1)}


def test_a_process_that_joins_with_a_listener_is_scanned(bpf_lab):
    name = bpf_lab.new_name()
    late = bpf_lab.popen([sys.executable, "-uSIc", f"""if True:
        import socket
        server = socket.create_server(("127.0.0.1", 0))
        input("listening\\n")
        open("/proc/self/comm", "w").write("{name}")
        input("renamed\\n")"""])
    late.stdout.readline()
    run = bpf_lab.watch(name)
    print(file=late.stdin, flush=True)
    late.stdout.readline()
    assert run.stop().one("request", scope="total")["pid"] == late.pid


@pytest.mark.parametrize("kind", ["pid", "name"])
def test_downstream_follows_a_chain(bpf_lab, kind):
    sink, last = relay(bpf_lab, "sink,127.0.0.1,0"), relay(bpf_lab, ANY_PORT)
    middle = relay(bpf_lab, "unix,middle", last.address)
    head = relay(bpf_lab, ANY_PORT, sink.address, middle.address)
    target = ["-p", str(head.pid)] if kind == "pid" else [head.name]
    run = bpf_lab.watch("--downstream", *target)
    call_until(run, head, f"also watching {last.name}[{last.pid}]")
    call(head.address)
    if kind == "pid":
        wait_until(lambda: not children_of(head.pid), "its children to end")
        head.process.kill()
        run.finish()
    else:
        run.stop()
    assert f"depth 1), because {head.name} waits for it at middle" in run.errors
    assert f"depth 2), because {middle.name} waits for it" in run.errors
    assert {row["comm"] for row in run.all("process")} == {head.name, middle.name, last.name}
    assert run.one("request", scope="total", pid=last.pid)["count"] >= 1  # in a new child
    start = run.one("start")
    assert start["downstream"] and start["target_args"] == ["--downstream", *target]


def test_downstream_follows_a_call_that_was_open_before_the_run(bpf_lab):
    stuck = bpf_lab.popen([sys.executable, "-uSIc", """if True:
        import socket
        server = socket.create_server(("127.0.0.1", 0))
        print(server.getsockname()[1])
        connection = server.accept()[0]
        connection.recv(1)
        input("asked\\n")"""])
    head = relay(bpf_lab, ANY_PORT, f"tcp,127.0.0.1,{int(stuck.stdout.readline())}")
    with socket.create_connection(("127.0.0.1", head.port)) as client:
        client.send(b"?")
        stuck.stdout.readline()
        run = bpf_lab.watch("--downstream", "-p", head.pid)
        run.await_text(f"[{stuck.pid}] (1 process, depth 1)")
        assert run.stop().one("request", scope="total", pid=stuck.pid)["open"] == 1


@pytest.mark.host
def test_downstream_stops_at_its_depth(bpf_lab):
    chain = [relay(bpf_lab, ANY_PORT)]
    for _ in range(5):
        chain.insert(0, relay(bpf_lab, ANY_PORT, chain[0].address))
    run = bpf_lab.watch("--downstream", "-p", chain[0].pid)
    call_until(run, chain[0], f"not watching {chain[5].name}[{chain[5].pid}]")
    assert "stops at depth 4" in run.stop().errors
    assert {row["comm"] for row in run.all("process")} == {each.name for each in chain[:5]}


def test_a_downstream_process_gets_no_probes_and_shows_no_arguments(bpf_lab):
    server = bpf_lab.popen([sys.executable, "-SIc", """if True:
        import os, socket
        server = socket.create_server(("127.0.0.1", 0))
        print(server.getsockname()[1], flush=True)
        connection = server.accept()[0]
        input()
        os.getppid()
        os.spawnv(os.P_WAIT, "/bin/true", ["true", "its-secret"])
        connection.send(b"!")
        input()"""])
    client = ("import os, socket; os.getppid();"
              f"s = socket.create_connection(('127.0.0.1', {int(server.stdout.readline())}));"
              "s.send(b'?'); s.recv(1)")
    run = bpf_lab.watch("--downstream", "--args", "-f", "getppid@libc.so.6", "--",
                        sys.executable, "-SIc", client)
    run.await_text(f"[{server.pid}] (1 process, depth 1)")
    print(file=server.stdin, flush=True)
    assert "argv" not in run.finish().one("exec", path="/bin/true")
    assert "its-secret" not in run.text
    assert run.one("func", scope="total")["calls"] == 1


@pytest.mark.host
@pytest.mark.parametrize("options, cause", [
    (["--backend", "ftrace"], "needs BPF"), (["--backend", "proc"], "needs more than /proc"),
    (["--no-requests"], "--no-requests turns off")])
def test_downstream_is_refused_without_requests(options, cause):
    said = subprocess.run([PROCSTAT, "--downstream", *options, "--", "true"], text=True,
                          capture_output=True)
    assert said.returncode and cause in said.stderr and not said.stdout
