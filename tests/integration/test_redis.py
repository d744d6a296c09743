"""--slow on a real Redis under load, beside Redis's own figures."""
import json
import re
import shutil
import subprocess

import pytest

from harness import wait_until


class Redis:
    def __init__(self, lab):
        """Debian's one binary is the server, unless its name says otherwise."""
        self.socket = lab.dir / "redis.sock"
        self.pid = lab.popen([lab.copy(shutil.which("redis-check-rdb")), "--port", 0,
                              "--unixsocket", self.socket, "--save", "",
                              "--enable-debug-command", "yes", "--slowlog-log-slower-than", 20_000],
                             stdout=subprocess.DEVNULL).pid
        wait_until(self.socket.exists, "Redis")
        self.ask("debug", "populate", 2_000_000)
        self.ask("slowlog", "reset")
        lab.popen(["redis-benchmark", "-s", self.socket, "-c", 2, "-l", "-t", "get,set"],
                  stdout=subprocess.DEVNULL)

    def ask(self, *words):
        return subprocess.check_output(["redis-cli", "-s", self.socket, "--json", *map(str, words)],
                                       text=True)


@pytest.mark.alone
def test_the_slow_command_and_the_fork_agree_with_redis(bpf_lab):
    redis = Redis(bpf_lab)
    commands = bpf_lab.watch("--slow", "20ms", "-f", "call", "--no-follow", "-p", redis.pid)
    calls = bpf_lab.watch("--slow", "1ms", "--no-follow", "-p", redis.pid)
    redis.ask("keys", "no*such*key")
    redis.ask("bgsave")
    fork_us = int(re.search(r"latest_fork_usec:(\d+)", redis.ask("info", "stats"))[1])
    keys_us, = (entry[2] for entry in json.loads(redis.ask("slowlog", "get"))
                if entry[3][0] == "keys")
    slowest = commands.stop().check_sums().all("slowest")[0]
    assert slowest["total_ns"] == pytest.approx(keys_us * 1000, rel=0.02)
    assert commands.one("call_budget", slow=False)["calls"] > 100
    # Redis's figure includes the C library's handlers, which take page faults after the fork.
    fork = calls.stop().check_sums().one("slowest", name="clone")
    assert fork_us * 1000 * 0.9 - 500_000 <= fork["total_ns"] <= fork_us * 1000 + 1000
