"""Finding the right code in the right file, and saying why when that cannot be done."""
import os
import re
import shutil
import struct
import subprocess
from string import ascii_uppercase, digits

import pytest

from harness import BUILD
from test_usage import assert_refused, call

pytestmark = pytest.mark.host


def shelve(lab, **options):
    lab.copy("libshelf.so.1", "libshelf.so.1")
    return lab.workload("shelve", **options)


@pytest.mark.short("aarch64")
def test_versions_and_ifuncs_of_a_library(lab):
    work = shelve(lab)
    run = lab.watch("-f", "shelf_fetch@libshelf", "-f", "shelf_count@shelf", "-f",
                    f"shelf_private@{lab.dir}/libshelf.so.1", work.name)
    work.work()
    assert run.stop().check_sums().call_counts() == {
        "shelf_fetch": (30, 30), "shelf_fetch@SHELF_1": (10, 10), "shelf_count": (30, 30),
        "shelf_private": (30, 30)}
    assert {(func["object"], func["return_probe"]) for func in run.all("func")} == {
        (f"{lab.dir}/libshelf.so.1", False)}


def test_a_command_s_libraries_are_found_before_it_runs(lab):
    """Its C library is a copy, so that no other process meets the probes."""
    libc = re.search(r"/\S+/libc\.so\.6", open("/proc/self/maps").read())[0]
    (lab.dir / "own").mkdir()
    shutil.copy(libc, lab.dir / "own")
    lab.copy("libshelf.so.1", "libshelf.so.1")
    lab.launch("-f", "strspn@libc", "-f", "shelf_fetch@libshelf", "-f", "puts@libc", "-o",
               "run.jsonl", "--", lab.copy("shelve"), stdin=subprocess.DEVNULL,
               env={**os.environ, "LD_LIBRARY_PATH": f"{lab.dir}/own"}).finish()
    run = lab.saved("run.jsonl")
    assert [run.call_counts()[name] for name in ("strspn", "shelf_fetch", "puts")] == [
        (30, 30), (30, 30), (2, 2)]
    assert run.function("puts")["object"] == f"{lab.dir}/own/libc.so.6"


def test_probes_that_are_confined_to_a_process_count_all_its_threads(bpf_lab):
    work = bpf_lab.workload("writer", "plain", 50)
    run = bpf_lab.watch("-f", "store", "--no-follow", "-p", work.pid)
    work.work()
    assert run.stop().call_counts() == {"store": (100, 100)}


def test_without_following_the_probes_are_in_the_target_alone(bpf_lab):
    def has_breakpoint(work):
        maps = open(f"/proc/{work.pid}/smaps").read()
        return int(re.search(r"r-xp [^\n]*libshelf.*?Anonymous: +(\d+)", maps, re.S)[1]) > 0

    work, other = shelve(bpf_lab), shelve(bpf_lab)
    run = bpf_lab.watch("-f", "shelf_private@libshelf", "--no-follow", "-p", work.pid)
    assert has_breakpoint(work) and not has_breakpoint(other)
    work.work()
    assert run.stop().call_counts() == {"shelf_private": (30, 30)} and "pays" not in run.errors


def test_the_file_that_is_mapped_is_probed_wherever_it_is(lab):
    """The target runs from a mount of its own, where its files have been replaced since. Its twin
    is no outsider, though the twin's files have the same paths and inode numbers."""
    inside = ('mount -t tmpfs none /mnt && cp "$0" libshelf.so.1 /mnt && '
              'exec "/mnt/${0##*/}"')
    work, _ = (shelve(lab, prefix=["unshare", "--mount", "sh", "-c", inside]) for _ in range(2))
    library = f"/proc/{work.pid}/root/mnt/libshelf.so.1"
    os.unlink(library)
    shutil.copy(BUILD / "workloads/libshelf.so.1", library)
    run = lab.watch("-f", "shelf_private@/mnt/libshelf.so.1", "-p", work.pid)
    work.work()
    assert run.stop().call_counts() == {"shelf_private": (30, 30)}


def test_a_target_in_a_chroot_names_its_files_from_there(bpf_lab):
    inside = ('mkdir jail && mount -o bind,ro / jail && mount -t tmpfs none jail/mnt && '
              'cp "$0" libshelf.so.1 jail/mnt && '
              'LD_LIBRARY_PATH=/mnt exec chroot jail "/mnt/${0##*/}"')
    work = shelve(bpf_lab, prefix=["unshare", "--mount", "sh", "-c", inside])
    run = bpf_lab.watch("-f", "shelf_private@libshelf", "-p", work.pid)
    work.work()
    private = run.stop().function("shelf_private")
    assert (private["calls"], private["object"]) == (30, "/mnt/libshelf.so.1")


def strip(lab, link):
    """Returns the program, and its debug file."""
    path = lab.copy("funcs")
    debug = lab.dir / "kept.debug"
    subprocess.run(["objcopy", "--only-keep-debug", path, debug], check=True)
    subprocess.run(["objcopy", "--strip-all", *link, path], check=True, cwd=lab.dir)
    return path, debug


@pytest.mark.parametrize("way", ["debuglink", "checksum", "build-id"])
def test_a_separate_debug_file(bpf_lab, way):
    link = {"debuglink": ["--add-gnu-debuglink=kept.debug"], "build-id": [],
            "checksum": ["--add-gnu-debuglink=kept.debug", "-R", ".note.gnu.build-id"]}
    path, debug = strip(bpf_lab, link[way])
    prefix = []
    if way == "build-id":
        notes = subprocess.check_output(["readelf", "-n", path], text=True)
        first, rest = re.search(r"Build ID: (..)(\w+)", notes).groups()
        (bpf_lab.dir / f"lib/debug/.build-id/{first}").mkdir(parents=True)
        debug.rename(bpf_lab.dir / f"lib/debug/.build-id/{first}/{rest}.debug")
        prefix = ["unshare", "--mount", "sh", "-c",
                  'mount -t overlay -o lowerdir=lib:/usr/lib none /usr/lib && exec "$0" "$@"']
    work = bpf_lab.workload("funcs", "shapes", name=path.name, prefix=prefix)
    run = bpf_lab.watch("-f", "work_switch", "-p", work.pid)
    work.work()
    assert run.stop().call_counts() == {"work_switch": (60, 60)}


def test_another_build_s_debug_file_is_not_used(bpf_lab):
    path, debug = strip(bpf_lab, ["--add-gnu-debuglink=kept.debug"])
    shutil.copy(BUILD / "workloads/funcs-fixed", debug)
    assert_refused(call("-f", "work_switch", "--", path), 125,
                   f"no function matches work_switch in {path}, which is stripped; install its")


def test_no_match_gives_near_names():
    result = call("-f", f"work_swtich@{BUILD}/workloads/funcs", "x")
    assert_refused(result, 2, "which is not stripped (did you mean work_switch?)")


@pytest.mark.parametrize("args, cause", [
    (["-f", "main", "no-such-program"], "the target is not running, so its executable is not"),
    (["-f", "@libc", "x"], "not GLOB or GLOB@OBJECT"),
    (["-f", "f@", "x"], "not GLOB or GLOB@OBJECT"),
    (["-f", "f@libnosuch", "x"], "the target has no library called libnosuch"),
    (["-f", "f@/no/such", "x"], "cannot read /no/such: No such file"),
    (["-f", "f@/dev/zero", "x"], "cannot read /dev/zero: it is not a file"),
    (["-f", "f@/etc/passwd", "x"], "/etc/passwd is not an ELF file"),
    (["-f", "no_such_function@kernel", "x"], "no function matches no_such_function in the kernel"),
    (["-f", f"*@{BUILD}/workloads/many", "x"], "functions, and the limit is 10000"),
], ids=lambda value: value[1][-20:] if isinstance(value, list) else "")
def test_a_pattern_that_cannot_be_used(args, cause):
    assert_refused(call(*args), 2, cause)


@pytest.mark.parametrize("damage, cause", [
    (lambda data: data[:3000], "is a damaged or truncated ELF file"),
    (lambda data: b"", "is not an ELF file"),
    (lambda data: data[:18] + b"\x08\x00" + data[20:], "is not 64-bit code for this machine"),
    (lambda data: data[:16] + b"\x01\x00" + data[18:], "is neither an executable nor a shared"),
    (lambda data: data[:60] + b"\x00\x00" + data[62:], "has more sections or segments than"),
], ids=["truncated", "empty", "foreign", "relocatable", "countless"])
def test_a_broken_or_foreign_file(tmp_path, damage, cause):
    (tmp_path / "bad").write_bytes(damage((BUILD / "workloads/funcs").read_bytes()))
    assert_refused(call("-f", f"*@{tmp_path}/bad", "x"), 2, cause)


def doubling_name(levels, head="", tail=""):
    """Each parameter is a pair of the one before."""
    def earlier(number):
        return "S" + (str(number // 36).strip("0") + (digits + ascii_uppercase)[number % 36]) + "_"
    pairs = "".join(f"S_I{earlier(level) * 2}E" for level in range(levels))
    return f"_Z1f{head}1PIiiE{pairs}{tail}"


@pytest.mark.parametrize("name", [doubling_name(60), doubling_name(60, "DpFv", "E"),
                                  "_RNvC1a1bINvC1a1cFGZZZZZZZZZZ_EuE"],
                         ids=["long-result", "long-search", "long-loop"])
def test_a_name_made_to_keep_the_demangler_busy_stays_mangled(tmp_path, name):
    subprocess.run(["objcopy", f"--redefine-sym=parse={name}", BUILD / "workloads/shape",
                    tmp_path / "bad"], check=True)
    result = call("--list", "-f", f"*@{tmp_path}/bad", "x")
    assert result.returncode == 0 and f"bad:{name}\n" in result.stdout


def test_a_sparse_file_with_a_huge_table_is_refused(tmp_path):
    data = bytearray((BUILD / "workloads/shape").read_bytes())
    (start,), (count,) = struct.unpack_from("Q", data, 40), struct.unpack_from("H", data, 60)
    table, = [at for at in range(start, start + 64 * count, 64) if data[at + 4:at + 8]
              == b"\2\0\0\0"]
    struct.pack_into("Q", data, table + 32, 24 << 30)
    (tmp_path / "bad").write_bytes(data)
    os.truncate(tmp_path / "bad", 25 << 30)
    assert_refused(call("-f", f"*@{tmp_path}/bad", "x"), 2, "past the limit of 1 GiB")


def test_a_debug_file_that_is_a_fifo_is_not_opened(tmp_path):
    (tmp_path / "bad.debug").touch()
    subprocess.run(["objcopy", "-S", "--add-gnu-debuglink=bad.debug", BUILD / "workloads/shape",
                    "bad"], check=True, cwd=tmp_path)
    (tmp_path / "bad.debug").unlink()
    os.mkfifo(tmp_path / "bad.debug")
    assert_refused(call("-f", f"parse@{tmp_path}/bad", "x"), 2, "no function matches parse")


def test_list(tmp_path):
    throw = BUILD / "workloads/throw"
    result = call("--list", "-f", "*serve*", "--", throw)
    assert (result.returncode, result.stdout, result.stderr) == (
        0, f"uprobe:{throw}:shop::serve(shop::Till&, int)\n", "")
    script = tmp_path / "script"
    script.write_text("#!/usr/bin/env -S /usr/bin/python3 -u\nopen('ran', 'w')\n")
    script.chmod(0o755)
    lines = call("--list", "--", script, cwd=tmp_path).stdout.splitlines()
    python = os.path.realpath("/usr/bin/python3")
    assert {f"uprobe:{python}:Py_Initialize", f"usdt:{python}:python:gc__start"} <= set(lines)
    assert not (tmp_path / "ran").exists()
