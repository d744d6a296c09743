"""Each check of make lint fails on a made-up tree that breaks its rule, and passes without that."""
import subprocess
from pathlib import Path

import pytest

import bpf_stack
import structure

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def check(tmp_path, capsys):
    """Writes the files, and returns what the checks of the structure say of the tree."""
    def run(files, compiled=False):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
            if compiled and name.endswith(".c"):
                subprocess.run(["cc", "-c", Path(name).name], cwd=(tmp_path / name).parent,
                               check=True)
        status = structure.main([str(tmp_path), *(["--objects", str(tmp_path)] * compiled)])
        said = capsys.readouterr().err
        assert status == bool(said)
        return said
    return run


def test_layers(check):
    assert not check({"src/util/a.h": "", "src/stats/b.h": '#include "util/a.h"',
                      "src/stats/c.h": ""})
    assert "src/util/a.h includes src/stats/c.h" in check({"src/util/a.h": '#include "stats/c.h"'})
    assert "src/new has no row" in check({"src/new/d.c": ""})


def test_a_cycle_of_includes_through_a_c_file(check):
    assert not check({"bpf/a.h": "", "bpf/a.c": '#include "bpf/a.h"',
                      "bpf/b.h": '#include "bpf/a.h"'})
    said = check({"bpf/a.c": '#include "bpf/b.h"'})
    assert "bpf/a.c includes bpf/b.h" in said and "bpf/b.h includes bpf/a.h" in said


def test_a_cycle_through_a_prototype_in_a_bpf_header(check):
    prototype = "static void late(int x);\n"
    assert not check({"bpf/a.bpf.h": prototype,
                      "bpf/b.bpf.h": '#include "bpf/a.bpf.h"\nstatic void late(int x)\n{\n}\n'})
    assert "bpf/a.bpf.h calls late() of bpf/b.bpf.h" in check(
        {"bpf/a.bpf.h": prototype + "static void early(void)\n{\n\tlate(1);\n}\n"})


def test_a_cycle_that_only_the_objects_show(check):
    assert not check({"src/run/a.c": "int b(void); int a(void) { return b(); }",
                      "src/run/b.c": "int b(void) { return 0; }"}, compiled=True)
    assert "src/run/b.c uses a of src/run/a.c" in check(
        {"src/run/b.c": "int a(void); int b(void) { return a(); }"}, compiled=True)


@pytest.mark.parametrize("view, harmless, mention", [
    ("slow", "/* VIEW_SLOW */ int slowly;", "int keeps_slow;"),
    ("slow", 'f("too slow", "--options");', 'f("add --option");'),
    ("slow", 'f("a sample");', 'f("sample");'),
    ("count", 'int cpu_count = f("count");', "f(VIEW_COUNT);"),
    ("count", "int count;", "count_on_hit();"),
])
def test_the_spread_of_a_view(check, view, harmless, mention):
    descriptor = """RECORD_TYPE(T_sample, fields); { "option", 'o', OPTION_VIEW }"""
    assert not check({f"src/views/{view}.c": descriptor, f"bpf/views/{view}_hooks.bpf.h": mention,
                      "src/diagnosis/rule.c": mention, "src/run/ninth.c": harmless,
                      **{f"src/run/{number}.c": mention for number in range(8)}})
    said = check({"src/run/ninth.c": mention})
    assert f"{view} is named in 9 files" in said and "src/run/ninth.c" in said


@pytest.mark.parametrize("side", ["host", "bpf"])
def test_a_header_that_relies_on_another(tmp_path, side):
    def compile_alone(text):
        (tmp_path / "a.h").write_text(text + "static inline int f(void) { return g(); }\n")
        command = ["make", "-C", ROOT, f"lint-{side}-headers",
                   f"{side.upper()}_HEADERS={tmp_path}/a.h"]
        return subprocess.run(command, capture_output=True, text=True)

    assert compile_alone("int g(void);\n").returncode == 0
    failed = compile_alone("")
    assert failed.returncode and "'g'" in failed.stderr


def check_bpf(tmp_path, capsys, calls, array_size):
    """A program whose bpf_loop() callback makes nested calls. The last function has an array."""
    lines = ["static long (*bpf_loop)(int, void *, void *, long) = (void *)181;",
             f"int f0(void) {{ char array[{array_size}]; return bpf_loop(0, 0, array, 0); }}"]
    for depth in range(1, calls):
        linkage = "static" if depth % 2 else ""
        lines += [f"{linkage} int f{depth}(void) {{ return f{depth - 1}() + 1; }}"]
    lines += [f"static int callback(void) {{ return f{calls - 1}(); }}",
              '__attribute__((section("tp")))',
              'int hook(void) { return bpf_loop(1, callback, 0, 0); }']
    subprocess.run(["clang", "-target", "bpf", "-O2", "-fno-inline", "-xc", "-c", "-", "-o",
                    tmp_path / "a.o"], input="\n".join(lines), text=True, check=True)
    return bpf_stack.main([str(tmp_path / "a.o")]), capsys.readouterr().err


def test_the_frames_and_stack_of_a_bpf_program(tmp_path, capsys):
    assert check_bpf(tmp_path, capsys, calls=4, array_size=384 - 5 * 32) == (0, "")
    status, said = check_bpf(tmp_path, capsys, calls=5, array_size=8)
    assert status == 1 and "7 frames" in said and "hook (32) > callback (32) > f4 (32)" in said
    status, said = check_bpf(tmp_path, capsys, calls=4, array_size=384 - 5 * 32 + 1)
    assert status == 1 and "416 bytes" in said and "f0 (256)" in said
