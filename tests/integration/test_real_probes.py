"""Functions and call trees of perl, nginx, C++ and Go, and what the probes cost."""
import os
import re
import signal
import statistics
import urllib.request

import pytest

from harness import URGENT, total
from test_calls import counts, draw
from test_nginx import start_nginx


@pytest.mark.alone
def test_perl(lab):
    perl = lab.copy("/usr/bin/perl")
    run = lab.watch("-f", f"*rand*@{perl}", "-f", "perl_run", "-o", "-", "-o", "run.txt", "--",
                    perl, "-e", "for $i (0..30000) { $s = rand() }", prefix=URGENT)
    calls = run.finish().check_sums().call_counts()
    assert calls["Perl_drand48_r"] == (30_001, 30_001)
    if b"Perl_pp_rand\0" in perl.read_bytes():  # Debian 13's perl no longer exports it
        assert calls["Perl_pp_rand"] == (30_001, 30_001)
    assert calls["perl_run"] == (1, 1) and calls["Perl_hv_rand_set"] == (0, 0)
    assert total(run.all("func", scope="total"), "self_ns") == pytest.approx(
        run.function("perl_run")["total_ns"], rel=0.01)
    text = (lab.dir / "run.txt").read_text()
    assert re.search(r"^Never called: .*Perl_hv_rand_set", text, re.M)
    assert re.search(r"^Perl_drand48_r \* +30001 ", text, re.M) and "perl_run *" in text
    assert "\n* Mostly the probes' own cost" in text


def test_nginx_s_calls_are_its_requests_across_a_reload(lab):
    name, port, master = start_nginx(lab)
    run = lab.watch("-f", "ngx_http_process_request", "-i", "50ms", name)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for request in range(300):
        direct.open(f"http://127.0.0.1:{port}/").read()
        if request == 100:
            os.kill(master, signal.SIGHUP)
            run.await_record("exit", count=2)
    assert run.stop().check_sums().function("ngx_http_process_request")["calls"] == 300


def test_a_running_nginx(bpf_lab):
    name, port, _ = start_nginx(bpf_lab)
    run = bpf_lab.watch("--backend", "auto", "--calls", "-K", "1", "--root",
                        "ngx_http_process_request", name)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(50):
        direct.open(f"http://127.0.0.1:{port}/").read()
    tree = counts(run.stop().check_sums())
    assert [path for path in tree if ";" not in path] == ["ngx_http_process_request"]
    assert tree["ngx_http_process_request"] == 50 and len(tree) > 20
    assert any(path.endswith("writev") for path in counts(run, kernel=True))
    assert direct.open(f"http://127.0.0.1:{port}/").status == 200


@pytest.mark.alone
def test_the_probes_cost_is_stated_and_marks_the_rows_that_it_fills(lab):
    """Untraced, the tiny calls take some microseconds in all, so their time is the probes'.

    procstat times a trap at start-up, and a virtual machine's speed can change by half before
    the calls are made. So the estimate is judged by the median of three runs.
    """
    ratios = []
    for _ in range(3):
        work = lab.workload("funcs", "distort", prefix=URGENT)
        run = lab.watch("-f", "work_*tiny", "-f", "work_hot_spot", "-o", "-", "-o", "run.txt",
                        "-p", work.pid, *(["--calls"] if lab.backend == "ftrace" else []))
        work.work()
        end = run.stop().check_sums().one("end")
        ratios.append(end["overhead_ns"] / work.said["tiny_ns"])
    assert 0.5 < statistics.median(ratios) < 1.5
    assert run.function("work_many_tiny")["overhead_ns"] == pytest.approx(end["overhead_ns"],
                                                                          rel=0.01)
    text = (lab.dir / "run.txt").read_text()
    assert "work_many_tiny *" in text and "work_tiny *" in text and "work_hot_spot *" not in text
    assert re.search(r"^Probes cost the target about \S+, \d+% of its on-CPU time.\nThat distorts",
                     text, re.M)
    if lab.backend == "ftrace":
        assert "└─work_tiny *\n" in text
        assert run.one("call", stack=["work_many_tiny"])["overhead_ns"] == (
            run.function("work_many_tiny")["overhead_ns"])


def test_exceptions_and_goroutines(bpf_lab):
    tree = counts(draw(bpf_lab, "-K", "1", program="throw", status=3))
    bottom = "main;shop::serve(shop::Till&, int)" + 100 * ";shop::descend(shop::Till&, int, int)"
    assert tree[bottom] == tree[f"{bottom};shop::Till::ring(int)"] == 9
    tree = counts(draw(bpf_lab, "-f", "main.*", program="grow", status=3))
    # The name of the wrapper that a goroutine starts in depends on the release of Go.
    wrapper, = (path for path in tree if re.fullmatch(r"main\.main\.(func|gowrap)1", path))
    assert tree[f"{wrapper};main.worker" + 200 * ";main.descend"] == 20
