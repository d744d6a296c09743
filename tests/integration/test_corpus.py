"""Real programs give the same output and status under broad probes as they do untraced. Each is a
private copy, so that no other process meets the probes."""
import os
import re
import shutil
import signal
import subprocess
import urllib.request

import pytest

from counters import children_of
from harness import ROOT, X86, total, wait_until
from test_nginx import free_port

WORKLOADS = ROOT / "tests/workloads"
HARDENED = ["-O2", "-D_FORTIFY_SOURCE=2", "-fstack-protector-all", "-fstack-clash-protection",
            "-fno-plt", "-fcf-protection" if X86 else "-mbranch-protection=standard"]
THUNKS = ["-O2", "-fcf-protection=none", "-mindirect-branch=thunk", "-mfunction-return=thunk"]
# Each leaves functions by longjmp or an exception, takes a signal, and exits with 3.
SCRIPTS = {
    "perl": ["-e", """$SIG{USR1} = sub { print "signal\\n" }; kill USR1 => $$;
                      for (1..20) { eval { die "no $_\\n" if $_ % 3; print "yes\\n" }; print $@ }
                      print join(",", sort { $b <=> $a } map { $_ ** 2 } 1..20); exit 3"""],
    "python3": ["-ISc", """if True:
        import _signal, posix
        _signal.signal(10, lambda *_: print("signal")); posix.kill(posix.getpid(), 10)
        for turn in (n * n for n in range(20)):
            try: print(100 // (turn % 3), sorted({turn, 7}))
            except ZeroDivisionError as error: print(error)
        raise SystemExit(3)"""],
    "bash": ["-c", """trap 'echo signal' USR1; kill -USR1 $$; f() { return $1; }
                      for i in 1 2 3; do f $i; echo $? $(echo sub); (: ${nothing?}) 2>&-; done
                      exit 3"""],
    "node": ["-e", """process.on("SIGUSR2", () => { console.log("signal"); process.exit(3) });
                      for (let i = 0; i < 20; i++)
                          try { console.log(JSON.parse("[".repeat(i % 2) + i)) }
                          catch (error) { console.log(error.name) }
                      setTimeout(() => {}, 20000); process.kill(process.pid, "SIGUSR2")"""],
}


def assert_unharmed(lab, command, patterns):
    """Under -f on BPF, and under --calls, which is ftrace's."""
    command = ["env", f"LD_LIBRARY_PATH={lab.dir}", *command]
    untraced = subprocess.run(command, capture_output=True, text=True)
    assert untraced.returncode == 3 and untraced.stdout
    functions = [word for pattern in patterns for word in ("-f", pattern)]
    for view in (functions, ["--backend", "ftrace", "--calls", *functions]):
        traced = lab.launch("-q", *view, "-o", "run.jsonl", "--", *command)
        assert traced.finish(3).text == untraced.stdout
        run = lab.saved("run.jsonl")
        assert total(run.all("func", scope="total"), "count") > 20
        assert ("--calls" in view) == bool(run.all("call"))


@pytest.mark.parametrize("name, patterns", [
    ("perl", ["*"]), ("python3", ["*"]), ("bash", ["*"]),
    ("node", ["uv_*", "node::Environment::*", "v8::internal::Isolate::*", "*JsonParser*"])])
def test_an_interpreter(bpf_lab, name, patterns):
    program = bpf_lab.copy(shutil.which(name, path="/usr/bin:/bin") or shutil.which(name))
    needed = subprocess.check_output(["ldd", program], text=True)
    for library in re.findall(r"=> (\S+/lib(?:node|uv)\.so\S*)", needed):  # as Debian builds node
        copy = bpf_lab.copy(library, os.path.basename(library))
        patterns = [pattern if "@" in pattern or ("uv_" in pattern) != ("libuv" in library)
                    else f"{pattern}@{copy}" for pattern in patterns]
    assert_unharmed(bpf_lab, [program, *SCRIPTS[name]], patterns)


def test_the_c_and_c_plus_plus_libraries(bpf_lab):
    """The unwinder itself is probed, while it unwinds."""
    program = bpf_lab.copy("throw")
    for library in re.findall(r"=> (\S+/lib(?:c|gcc_s|stdc\+\+)\.so\S*)",
                              subprocess.check_output(["ldd", program], text=True)):
        bpf_lab.copy(library, os.path.basename(library))
    assert_unharmed(bpf_lab, [program], ["*@libc", "_Unwind_*@libgcc_s", "__cxa_*@libstdc++"])


@pytest.mark.parametrize("build", [
    ["g++", "-O0"], ["g++", "-O3", "-flto", "-no-pie"], ["g++", *HARDENED],
    ["clang++", "-Os", "-Wno-unknown-attributes"],
    pytest.param(["g++", *THUNKS], marks=pytest.mark.skipif(not X86, reason="for x86-64")),
    ["rustc", "-Copt-level=0"], ["rustc", "-Copt-level=3", "-Clto", "-Csymbol-mangling-version=v0"],
    ["go", "build", "-gcflags=-N -l"], ["go", "build", "-buildmode=pie", "-ldflags=-s -w"],
], ids=lambda build: "".join(build)[:30])
def test_a_compiled_program(bpf_lab, build):
    source = {"rustc": ROOT / "tests/integration/corpus/panics.rs", "go": WORKLOADS / "grow.go"}
    program = bpf_lab.dir / bpf_lab.new_name()
    subprocess.run([*build, "-o", program, source.get(build[0], WORKLOADS / "throw.cc")],
                   check=True, env={**os.environ, "GOCACHE": str(ROOT / "build/go"),
                                    "GOFLAGS": "-buildvcs=false"})
    assert_unharmed(bpf_lab, [program], ["*"])


def test_musl_is_the_c_library_of_its_programs(bpf_lab):
    loader = bpf_lab.copy(f"/lib/ld-musl-{os.uname().machine}.so.1", "ld-musl-own.so.1")
    program = bpf_lab.dir / bpf_lab.new_name()
    subprocess.run(["musl-gcc", "-O2", "-D_GNU_SOURCE", f"-Wl,--dynamic-linker={loader}", "-o",
                    program, WORKLOADS / "outlive.c"], check=True)
    bpf_lab.launch("-f", "puts@libc", "-o", "run.jsonl", "--", program,
                   stdin=subprocess.DEVNULL).finish()
    puts = bpf_lab.saved("run.jsonl").function("puts")
    assert (puts["count"], puts["object"]) == (2, str(loader))
    work = bpf_lab.workload("outlive", name=program.name)
    run = bpf_lab.watch("-f", "puts@libc", "-p", work.pid)
    work.work()
    assert run.stop().call_counts() == {"puts": (1, 1)}


@pytest.mark.parametrize("view", [["--probe-all"], ["--backend", "ftrace", "--calls"]],
                         ids=["func", "calls"])
def test_nginx_serves_and_reloads(bpf_lab, view):
    name, port = bpf_lab.new_name(), free_port()
    bpf_lab.copy(str(ROOT / "build/root/usr/sbin/nginx"), name)
    master = bpf_lab.popen([ROOT / "tests/nginx.sh", bpf_lab.dir, port, name])
    wait_until(lambda: len(children_of(master.pid, name)) == 2, "nginx's workers")
    run = bpf_lab.watch(*view, "-f", "*", "-p", master.pid)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for request in range(40):
        assert direct.open(f"http://127.0.0.1:{port}/").read() == b"hello\n"
        if request == 20:
            master.send_signal(signal.SIGHUP)
            run.await_record("exit", count=2)
    master.send_signal(signal.SIGQUIT)
    assert master.wait() == 0 and {end["status"] for end in run.finish().all("exit")} == {0}
    assert run.call_counts()["ngx_http_process_request"] == (40, 40)
