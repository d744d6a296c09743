"""Names in programs that take long to build or to go through."""
import lzma
import os
import subprocess

import pytest

from harness import BUILD, ROOT
from test_names import assert_passed_over, listed

SOURCES = ROOT / "tests/workloads/names"


def assert_each_line_means_one_function(program):
    subprocess.run([BUILD / "unit/listing"], check=True,
                   env={**os.environ, "PROCSTAT_LISTED": str(program)})


def run_program(lab, program, *args):
    lab.launch(*args, "-o", "run.jsonl", "--", program, stdin=subprocess.DEVNULL).finish()
    return lab.saved("run.jsonl")


@pytest.fixture(scope="module", params=[[], ["-Csymbol-mangling-version=v0"]],
                ids=["default", "v0"])
def rust_program(request, tmp_path_factory):
    program = tmp_path_factory.mktemp("rust") / "spelled"
    subprocess.run(["rustc", *request.param, "-o", program, SOURCES / "spelled.rs"], check=True)
    return program


def test_a_rust_type_s_methods_and_one_instance(lab, rust_program):
    instances = listed("-f", "spelled::shop::weigh", "--", rust_program)
    assert len(instances) == 2
    run = run_program(lab, rust_program, "-f", "shop::Till::*", "--count", instances[0],
                      "--count", "uprobe:spelled::shop::weigh")
    assert [func["calls"] for func in run.all("func", scope="total")] == [20] * 4
    assert sorted(count["hits"] for count in run.all("count", scope="total")) == [20, 40]


def test_every_line_of_a_rust_program(rust_program):
    assert_each_line_means_one_function(rust_program)


def test_every_line_of_a_go_program():
    assert_each_line_means_one_function(BUILD / "workloads/spelled-go-stripped")


@pytest.mark.parametrize("mode, linker", [("pie", "internal"), ("exe", "external"),
                                          ("pie", "external")])
def test_go_s_table_however_the_program_is_linked(bpf_lab, mode, linker):
    program = bpf_lab.dir / "spelled"
    subprocess.run(["go", "build", "-buildvcs=false", f"-buildmode={mode}",
                    f"-ldflags=-s -w -linkmode={linker}", "-o", program, SOURCES / "spelled.go"],
                   check=True, env={**os.environ, "GOCACHE": str(BUILD / "go")})
    run = run_program(bpf_lab, program, "-f", "main.Server.Serve")
    assert run.call_counts() == {"main.(*Server).Serve": (20, 20)}


def test_minidebuginfo_past_the_limit_is_passed_over(tmp_path):
    (tmp_path / "section").write_bytes(lzma.compress(bytes(257 << 20), preset=0))
    subprocess.run(["objcopy", "-S", "--add-section", ".gnu_debugdata=section",
                    BUILD / "workloads/shape", "bad"], check=True, cwd=tmp_path)
    assert_passed_over(tmp_path / "bad", "is not used: it is past the limit of 256 MiB")
