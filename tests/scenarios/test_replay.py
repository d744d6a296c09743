"""A saved run gives what the live run gave. tests/fixtures holds runs of schema 1, for good."""
import json
import os
import random
import re
import subprocess

import pytest

from harness import FIXTURE, PROCSTAT, total
from made_up import save, summary_of
from test_usage import assert_refused

pytestmark = pytest.mark.host
SAVED = FIXTURE.read_bytes()
LINES = SAVED.splitlines(keepends=True)
PROMPT = "; Ctrl-C for the summary"


def replay(data, *args):
    result = subprocess.run([PROCSTAT, "--replay", "-", *map(str, args)], input=data, timeout=60,
                            capture_output=True, env={**os.environ, "TZ": "UTC"})
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    return result


def records_of(data):
    result = replay(data, "--format", "json")
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_schema_1_still_reads_whole(tmp_path):
    result = replay(SAVED, "-o", "-", "-o", tmp_path / "a.jsonl", "-o", tmp_path / "a.folded")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == FIXTURE.with_suffix(".txt").read_text().replace(PROMPT, "")
    assert (tmp_path / "a.jsonl").read_bytes() == SAVED
    assert (tmp_path / "a.folded").read_text() == FIXTURE.with_suffix(".folded").read_text()


@pytest.mark.parametrize("run", ["0.2.0-bpf", "0.2.0-ftrace", "0.2.0-proc"])
def test_a_run_that_a_release_saved_replays_to_the_same_records(tmp_path, run):
    """tests/fixtures/record.sh saved them, with every view that the back end has."""
    saved = FIXTURE.with_name(f"{run}.jsonl").read_bytes()
    result = replay(saved, "-o", "-", "-o", tmp_path / "a.jsonl", "-o", tmp_path / "a.html")
    assert (result.returncode, result.stderr) == (0, "")
    assert (tmp_path / "a.jsonl").read_bytes() == saved


@pytest.mark.parametrize("options", [[], ["-q"]])
def test_every_form_is_as_the_live_run_wrote_it_and_needs_no_privilege(bpf_lab, options):
    lab, endings = bpf_lab, ["jsonl", "txt", "csv", "prom", "html", "folded"]
    lab.run_hostile_names("-s", "--hist", "--top", 3, "-i", "20ms", *options,
                          *(word for ending in endings for word in ("-o", f"live.{ending}")))
    (lab.dir / "again").mkdir()
    (lab.dir / "again").chmod(0o777)
    outputs = (word for ending in endings for word in ("-o", f"again/run.{ending}"))
    lab.start(lab.as_nobody("--replay", "live.jsonl", *outputs)).finish()
    for ending in endings:
        assert ((lab.dir / f"again/run.{ending}").read_text()
                == (lab.dir / f"live.{ending}").read_text().replace(PROMPT, ""))


@pytest.mark.parametrize("data", [
    SAVED.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + SAVED, b"\n" + SAVED.replace(b"\n", b"\n \n"),
    SAVED.rstrip(), SAVED.replace(b',"time"', b',"later":{"a":[1.5,null]},"time"'),
    SAVED.replace(b"\n", b'\n{"type":"later","time":"2030-01-01T00:00:00Z","pid":"x"}\n'),
    b"".join(json.dumps(json.loads(line), sort_keys=True).encode() + b"\n" for line in LINES),
], ids=["crlf", "bom", "blank", "no-last-newline", "new-field", "new-type", "rewritten"])
def test_what_changes_nothing(data):
    result = replay(data)
    assert (result.returncode, result.stderr, result.stdout) == (0, "", replay(SAVED).stdout)


@pytest.mark.parametrize("data, line", [
    (SAVED.decode().encode("utf-16"), 1), (SAVED.decode().encode("utf-16-le"), 1),
    (b"\xfe\xff" + SAVED.decode().encode("utf-16-be"), 1),
    (LINES[0].rstrip() + '\n{"type":"é"}\n'.encode("latin-1") + SAVED, 2),
], ids=["utf-16", "utf-16-with-no-mark", "utf-16-be", "latin-1"])
def test_another_encoding_is_refused_with_the_command_that_converts_it(data, line):
    result = replay(data)
    assert result.returncode == 2
    assert f"line {line}: this is not UTF-8 text; convert it with iconv -f" in result.stderr


def test_a_file_cut_anywhere_renders_its_whole_intervals(tmp_path):
    for length in random.Random(8).sample(range(len(LINES[0]), len(SAVED) - 2), 25):
        records = records_of(SAVED[:length])
        kept = [json.loads(line) for line in SAVED[:length].split(b"\n")[:-1]]
        ends = [at for at, record in enumerate(kept) if record["type"] in ("start", "interval")]
        assert records[-1]["type"] == "end" and records[-1]["cut_off"]
        for kind, field in ("cpu", "oncpu_ns"), ("syscall", "calls"), ("func", "total_ns"):
            assert (total([r for r in records if (r["type"], r.get("scope")) == (kind, "total")],
                          field)
                    == total([r for r in kept[:ends[-1]] if r["type"] == kind], field))
    result = replay(SAVED[:len(SAVED) // 2], "-o", "-", "-o", tmp_path / "a.html")
    assert "Summary of writer" in result.stdout
    assert all("cut off" in text.lower() for text in
               (result.stdout, result.stderr, (tmp_path / "a.html").read_text()))


@pytest.mark.parametrize("data, cause", [
    (SAVED.replace(b'"schema":1', b'"schema":2'), "line 1: .*schema 2"),
    (b"", "no start record"),
    (b"PID COMM\n1 init\n", "line 1: "),
    (b'{"name": "package.json"}\n', "line 1: "),
    (b"".join(LINES[1:]), "line 1: "),
    (b"".join([*LINES[:6], b"{oops\n", *LINES[6:]]), "line 7: "),
    (SAVED.replace(b'"oncpu_ns":13308836', b'"oncpu_ns":"much"'), "line 4: .*oncpu_ns"),
    (SAVED + SAVED, f"line {len(LINES) + 1}: "),
    (LINES[0] + b"x" * (17 << 20), "line 2: .*16 MiB"),
], ids=["newer", "empty", "text", "other-json", "headless", "broken", "mistyped", "two", "long"])
def test_what_is_no_run_is_refused_and_loses_nothing(tmp_path, data, cause):
    (tmp_path / "old.txt").write_text("old")
    result = replay(data, "-o", tmp_path / "old.txt")
    assert_refused(result, 2, "")
    assert re.search(cause, result.stderr) and (tmp_path / "old.txt").read_text() == "old"


def test_a_tree_past_its_limit_keeps_its_root_and_every_run():
    def process(number, name, parent):
        return json.dumps({"type": "process", "time": "2026-01-01T00:00:00Z", "pid": number,
                           "proc_id": number, "comm": name, "parent_id": parent, "status": 0,
                           "start_ns": number, "oncpu_ns": 1_000_000}).encode() + b"\n"
    children = [process(number, "cc", 1) for number in range(2, 53_002)]
    text = replay(b"".join([LINES[0], *children, process(1, "make", None), LINES[-1]])).stdout
    tree = text.split("Spawn tree")[1].split("Commands")[0].splitlines()[2:-1]
    assert [row.split()[-1] for row in tree[::2]] == ["make[1]", "(folded)"]
    assert tree[1].endswith("cc x50000") and tree[3].endswith("cc x3000")
    assert re.search(r"^cc +53000 +0 +53\.0s ", text, re.M)


def test_a_long_run_that_is_cut_off_is_folded_and_still_adds_up(tmp_path):
    def process(number):
        return {"type": "process", "pid": number, "proc_id": number, "comm": "cc", "status": 0}

    def row(number, ns, **fields):
        return {"type": "cpu", "scope": "interval", "span_ns": 9, "cpu": 0, "pid": number,
                "proc_id": number, "comm": "cc", "oncpu_ns": ns, **fields}
    close = {"type": "interval", "span_ns": 9, "lost": {}}
    save(tmp_path / "run.jsonl", [
        row(10_001, 1, comm="sh"), row(10_004, 2), row(10_005, 4), close,
        *map(process, range(1, 10_004)), row(10_000, 8), row(10_001, 16), row(10_002, 32),
        row(20_000, 64, pid=None, folded=1),  # the live run had folded process 10,003
        close, process(10_004)])
    records = summary_of(tmp_path / "run.jsonl")
    assert {(r["pid"], r["proc_id"], r["comm"], r.get("folded")): r["oncpu_ns"]
            for r in records["cpu"]} == {
        (10_000, 10_000, "cc", None): 8, (10_004, 10_004, "cc", None): 2,
        (10_005, 10_005, "cc", None): 4, (None, 20_001, "cc", 3): 1 + 16 + 32 + 64}
    assert [r["proc_id"] for r in records["process"]] == list(range(1, 10_006))


def test_a_run_is_not_replayed_onto_itself(tmp_path):
    (tmp_path / "run.jsonl").write_bytes(SAVED)
    result = subprocess.run([PROCSTAT, "--replay", "run.jsonl", "-o", "./run.jsonl"], cwd=tmp_path,
                            capture_output=True, text=True)
    assert_refused(result, 2, "run.jsonl")
    assert (tmp_path / "run.jsonl").read_bytes() == SAVED


def test_released_csv_columns_keep_their_places():
    released = dict(line.split() for line in FIXTURE.with_suffix(".columns").open())
    for table, columns in released.items():
        text = subprocess.check_output(
            [PROCSTAT, "--replay", FIXTURE, "--format", "csv", "--table", table], text=True)
        assert f"{text.splitlines()[0]},".startswith(f"{columns},"), table
    assert {"cpu", "interval", "end"} < released.keys()
