"""Names as people write them, where they come from, and the lines of --list."""
import lzma
import re
import shutil
import struct
import subprocess

import pytest

from harness import BUILD
from test_usage import assert_refused, call

pytestmark = pytest.mark.host
WORKLOADS = BUILD / "workloads"


def listed(*args):
    result = call("--list", *args)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.splitlines()


def test_lines_of_the_list_can_be_pasted(lab):
    """Each function is called 20 times, so a line that meant two would count 40."""
    directory = lab.dir / "a b:c,d"
    directory.mkdir()
    shutil.copy(WORKLOADS / "libspelled.so", directory)
    program = shutil.copy(WORKLOADS / "spelled-mini", directory)
    lab.copy("libspelled.so", "libspelled.so")  # a run path cannot have a colon
    lines = listed("--", program)
    chosen = [line for line in lines if re.search(r"shop|lambda|twin|scale", line)]
    counted = [line for line in chosen if "~Till" not in line]
    deleting, = [line for line in chosen if line.endswith("@deleting")]
    assert len(counted) == 16
    run = lab.launch(*(word for line in counted for word in ("--count", line)),
                     *(word for line in [*counted, deleting] for word in ("-f", line)),
                     "-o", "run.jsonl", "--", program, stdin=subprocess.DEVNULL,
                     env={"LD_LIBRARY_PATH": str(lab.dir)})
    run.finish()
    run = lab.saved("run.jsonl")
    assert [count["hits"] for count in run.all("count", scope="total")] == [20] * 16
    assert [func["calls"] for func in run.all("func", scope="total")] == [20] * 17


def test_the_list_qualifies_only_what_would_mean_several_functions():
    names = {line.split(":", 2)[2] for line in listed("--", WORKLOADS / "spelled")}
    assert {"main", "scale@exact", "scale.constprop.0", "shop::Till::sum(int*)",
            "shop::Till::name[abi:cxx11]() const", "shop::Till::~Till()@deleting"} <= names
    assert len([name for name in names if re.fullmatch("twin@0x[0-9a-f]+", name)]) == 2
    library = WORKLOADS / "libshelf.so.1"
    assert listed("-f", f"shelf_fetch@{library}", "x") == [
        f"uprobe:{library}:shelf_fetch@@SHELF_2", f"uprobe:{library}:shelf_fetch@SHELF_1"]


def test_a_kernel_line_is_a_pattern():
    assert listed("-f", "kprobe:vfs_write", "x") == ["kprobe:vfs_write"]


@pytest.mark.parametrize("probe, cause", [
    ("usdt:/bin/sh:a:b", "is a point in the code, not a function; count it with --count"),
    ("uprobe:a,uprobe:b", "more than one probe"),
    ("uprobe:f(int", "a quote or a bracket is left open"),
])
def test_a_probe_that_is_no_function_is_refused(probe, cause):
    assert_refused(call("-f", probe, "x"), 2, cause)


def test_a_stripped_program_s_libraries_have_their_usdt_probes_listed(tmp_path):
    library = shutil.copy(WORKLOADS / "libspelled.so", tmp_path)
    subprocess.run(["objcopy", "-S", WORKLOADS / "spelled", tmp_path / "bare"], check=True)
    result = call("--list", "--", tmp_path / "bare")
    assert result.returncode == 0 and "which is stripped" in result.stderr
    assert f"usdt:{library}:spelled:tick" in result.stdout.splitlines()


def test_a_stripped_go_program(lab):
    lab.launch("-f", "main.Server.*", "-f", "main.First", "-o", "run.jsonl", "--",
               lab.copy("spelled-go-stripped"), stdin=subprocess.DEVNULL).finish()
    functions = lab.saved("run.jsonl").all("func", scope="total")
    assert sorted((func["name"].split("[")[0], func["calls"], func["count"])
                  for func in functions if func["calls"]) == [
        ("main.(*Server).Serve", 20, 20), ("main.First", 20, 20), ("main.First", 20, 20),
        ("main.Server.Served", 20, 20)]


@pytest.mark.parametrize("program, names", [
    ("spelled", ["Both::jumped_to", "Both::copied"]),
    ("spelled-go", ["main.Scale.Gross", "main.Scale.Net", "main.(*Stack[int]).Push", "main.cold"]),
    ("spelled-go-stripped", ["main.Scale.Gross", "main.Scale.Net", "main.Stack.Push", "main.cold"]),
])
def test_a_call_through_a_wrapper_counts_once(bpf_lab, program, names):
    bpf_lab.copy("libspelled.so", "libspelled.so")
    bpf_lab.launch(*(word for name in names for word in ("--count", f"uprobe:{name}")), "-o",
                   "run.jsonl", "--", bpf_lab.copy(program), stdin=subprocess.DEVNULL).finish()
    counts = bpf_lab.saved("run.jsonl").all("count", scope="total")
    assert [sum(count["hits"] for count in counts if count["probe"] == f"uprobe:{name}")
            for name in names] == [20] * len(names)


def assert_passed_over(path, notice):
    result = call("-f", f"*step*@{path}", "x")
    assert result.returncode == 2 and notice in result.stderr
    assert "no function matches" in result.stderr


@pytest.mark.parametrize("content, why", [
    (lzma.compress(bytes(range(256)) * 9, preset=0)[:-30], "it is damaged"),
    (b"", "it is damaged"),
    (lzma.compress(b"text", preset=0), "it holds no ELF file"),
], ids=["cut", "empty", "text"])
def test_bad_minidebuginfo_is_passed_over(tmp_path, content, why):
    (tmp_path / "section").write_bytes(content)
    subprocess.run(["objcopy", "-S", "--add-section", ".gnu_debugdata=section",
                    WORKLOADS / "shape", "bad"], check=True, cwd=tmp_path)
    assert_passed_over(tmp_path / "bad", f"the MiniDebugInfo of {tmp_path}/bad is not used: {why}")


@pytest.mark.parametrize("offset, value", [(0, 0xfffffffa), (8, 4), (64, 1 << 30)],
                         ids=["old", "count", "offset"])
def test_a_bad_go_table_is_passed_over(tmp_path, offset, value):
    data = bytearray((WORKLOADS / "go-table").read_bytes())
    struct.pack_into("I", data, data.index(b"\xf1\xff\xff\xff\0\0") + offset, value)
    (tmp_path / "bad").write_bytes(data)
    assert_passed_over(tmp_path / "bad", f"the Go function table of {tmp_path}/bad is not used")
