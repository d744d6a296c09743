"""A real PostgreSQL, on a Unix socket in the test's own directory."""
import os
import re
import subprocess

import pytest

from harness import BUILD, NOBODY, wait_until
from versions import other_versions

USER = 65534


class Postgres:
    def __init__(self, lab, prefix=None):
        """`prefix` is that of another version than Debian's."""
        self.lab, self.home = lab, lab.dir / "pg"
        self.home.mkdir()
        os.chown(self.home, USER, USER)
        # A copy, for the checkout may be closed to other users.
        folders = ["bin", "lib", "share"] if prefix else ["usr/lib/postgresql",
                                                          "usr/share/postgresql"]
        subprocess.run(["cp", "-a", "--parents", *folders, self.home], cwd=prefix or BUILD / "root",
                       check=True)
        self.tools = max(self.home.glob("bin" if prefix else "usr/lib/postgresql/*/bin"))
        subprocess.run([*NOBODY, self.tools / "initdb", "--no-sync", "-A", "trust", "-U", "test",
                        "--locale=C", self.home / "data"], check=True, cwd=self.home,
                       stdout=subprocess.DEVNULL)
        self.pid = lab.popen([*NOBODY, self.tools / "postgres", "-D", self.home / "data", "-k",
                              self.home, "-c", "listen_addresses="], stderr=subprocess.DEVNULL).pid
        wait_until(lambda: not subprocess.run(self.command("pg_isready"),
                                              stdout=subprocess.DEVNULL).returncode, "PostgreSQL")

    def command(self, tool, *args):
        return [self.tools / tool, "-h", self.home, "-U", "test", *args]

    def session(self):
        return self.lab.popen(self.command("psql", "-qAtX", "postgres"))

    def stop(self):
        subprocess.run([*NOBODY, self.tools / "pg_ctl", "-s", "-D", self.home / "data", "-m",
                        "immediate", "stop"], cwd=self.home, check=True)


def ask(session, statement):
    print(statement, file=session.stdin, flush=True)
    return session.stdout.readline().strip()


@pytest.fixture(params=[pytest.param(None, id="own"), *other_versions("postgresql")])
def postgres(request, bpf_lab, storage):
    server = Postgres(bpf_lab, request.param)
    assert ask(server.session(), "create table t (id int, n int); insert into t values (1, 0); "
                                 "select count(*) from t;") == "1"
    yield server
    server.stop()


def test_commits_are_bound_by_the_disk_and_name_the_wal(bpf_lab, slow_disk, postgres):
    session = postgres.session()
    slow_disk.add(ask(session, "select pg_backend_pid();"))
    run = bpf_lab.watch("-w", "-o", "-", "-o", "run.txt", "-p", postgres.pid)
    ask(session, "do $$ declare stop timestamptz := clock_timestamp() + '2 s'; begin "
                 "while clock_timestamp() < stop loop "
                 "perform pg_logical_emit_message(true, 'a', 'b'); commit; end loop; end $$; "
                 "select 1;")
    first = run.stop().check_sums().all("finding")[0]
    wal = re.escape(str(postgres.home)) + "/data/pg_wal/[0-9A-F]{24}"
    assert first["cause"] in ("io_limit", "disk") and re.search(f" was on {wal}", first["text"])
    assert re.search(rf"^postgres\[\d+\] slept \S+ in fdatasync,\s+on {wal},",
                     (bpf_lab.dir / "run.txt").read_text(), re.M)


def test_a_row_lock_names_the_backend_that_held_it(bpf_lab, postgres):
    holder, waiter = postgres.session(), postgres.session()
    holder_pid, waiter_pid = (int(ask(one, "select pg_backend_pid();")) for one in (holder, waiter))
    ask(holder, "begin; update t set n = 1 returning n;")
    run = bpf_lab.watch("-w", "-p", postgres.pid)
    print("update t set n = 2 returning n;", file=waiter.stdin, flush=True)
    wait_until(lambda: ask(holder, "select count(*) from pg_locks where not granted;") == "1",
               "the wait")
    ask(holder, "select pg_sleep(0.5); commit;")
    assert waiter.stdout.readline() == "2\n"
    longest = max(run.stop().all("wakeup", scope="total", pid=waiter_pid),
                  key=lambda wakeup: wakeup["sleep_ns"])
    assert (longest["by_pid"], longest["by_comm"]) == (holder_pid, "postgres")
    assert longest["sleep_ns"] > 450e6


def test_an_idle_server_gets_no_finding(bpf_lab, postgres):
    assert not bpf_lab.watch("-d", "1s", "-p", postgres.pid).finish().all("finding")


@pytest.mark.parametrize("began_before", [False, True])
def test_the_default_run_names_the_backend_at_the_head_of_a_queue(bpf_lab, postgres, began_before):
    """The second waiter waits for the first, which waits for the holder."""
    holder, *waiters = sessions = [postgres.session() for _ in range(3)]
    holder_pid, *waiter_pids = (int(ask(one, "select pg_backend_pid();")) for one in sessions)
    ask(holder, "begin; update t set n = 1 returning n;")
    run = None if began_before else bpf_lab.watch("-i", "100ms", "-p", postgres.pid)
    for waiter in waiters:
        print("update t set n = 2;", file=waiter.stdin, flush=True)
    wait_until(lambda: ask(holder, "select count(*) from pg_locks where not granted;") == "2",
               "the waits")
    run = run or bpf_lab.watch("-i", "100ms", "-p", postgres.pid)
    run.await_record("lock_holder", count=10)
    sleeps = run.stop().check_sums().all("sleep", scope="total", reason="lock")
    assert {one["pid"] for one in sleeps if one["wchan"] == "[PostgreSQL Lock]"} == set(waiter_pids)
    assert f"postgres[{holder_pid}] held the lock" in run.all("finding")[0]["text"]
