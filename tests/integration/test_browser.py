"""The HTML report in headless Chromium, with no network."""
import base64
import json
import subprocess

import pytest

from harness import FIXTURE, PROCSTAT
from made_up import save
from test_profile import share
from test_reports import AS_TEXT

CHROMIUM = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run",
            "--disable-background-networking", "--disable-component-update",
            "--window-size=1200,900", "--remote-debugging-pipe", "--user-data-dir=profile"]


class Browser:
    """Speaks the DevTools protocol, on the descriptors 3 and 4 that Chromium has for it."""

    def __init__(self, lab, page):
        self.process = lab.popen(["unshare", "--net", "timeout", 120, "sh", "-c",
                                  'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh",
                                  *CHROMIUM])
        self.events, self.session, self.unread = [], {}, b""
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.events.clear()
        self.call("Page.navigate", url=(lab.dir / page).as_uri())
        while not self.seen("Page.loadEventFired"):
            self.events.append(self.receive())

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.buffer.read1()
            assert more, "Chromium ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        print(json.dumps({"id": 1, "method": method, "params": params, **self.session}), end="\0",
              file=self.process.stdin, flush=True)
        while "id" not in (message := self.receive()):
            self.events.append(message)
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def value(self, script):
        result = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in result
        return result["result"].get("value")

    def each(self, selector, expression):
        return self.value(f"[...document.querySelectorAll('{selector}')].map(e => {expression})")

    def assert_quiet(self):
        """No error, no complaint of the content policy, and no request but for the page."""
        assert not self.seen("Runtime.exceptionThrown") + self.seen("Log.entryAdded")
        assert len([request for request in self.seen("Network.requestWillBeSent")
                    if not request["request"]["url"].startswith("data:")]) == 1


@pytest.fixture
def page(bpf_lab):
    bpf_lab.start([PROCSTAT, "--replay", FIXTURE, "-o", "run.html"]).finish()
    browser = Browser(bpf_lab, "run.html")
    yield browser
    browser.assert_quiet()


def test_it_draws_every_part(page):
    assert "writer" in page.value("document.title")
    for part in "svg", "table.sortable", "table.tree", ".flame button":
        assert max(page.each(part, "e.offsetWidth ?? e.getBBox().width")) > 300
    assert page.value("document.documentElement.scrollWidth <= innerWidth")
    shot = base64.b64decode(page.call("Page.captureScreenshot")["data"])
    assert shot.startswith(b"\x89PNG") and len(shot) > 30_000


def test_a_table_sorts_by_value_both_ways(page):
    page.value("""table = [...document.querySelectorAll('.sortable')].find(
                      t => t.textContent.includes('pwrite64'));
                  heading = [...table.rows[0].cells].find(c => c.textContent == 'CALLS')""")
    calls = [page.value("""heading.click(); [...table.tBodies[0].rows].map(
                               row => Number(row.cells[heading.cellIndex].textContent))""")
             for _ in range(2)]
    known = sorted(record["calls"] for record in map(json.loads, FIXTURE.open())
                   if (record["type"], record.get("scope")) == ("syscall", "total"))
    assert calls == [known[::-1], known]


def test_a_tree_folds_and_the_flame_graph_zooms(page):
    def shown():
        return sum(page.each(".tree tr", "e.offsetHeight > 0"))
    before = shown()
    page.value("document.querySelector('[aria-expanded]').click()")
    assert shown() < before
    page.value("""frame = [...document.querySelectorAll('.flame button')].find(
                      b => b.offsetWidth > 5 && b.offsetWidth < 600); frame.click()""")
    page.value("document.getAnimations().forEach(a => a.finish())")
    assert page.value("frame.offsetWidth") > 1000


def test_hostile_names_are_shown_and_not_run(bpf_lab):
    bpf_lab.run_hostile_names("-o", "run.html")
    page = Browser(bpf_lab, "run.html")
    cells = {cell.removesuffix(" *") for cell in page.each("td", "e.textContent")}
    assert cells >= {*AS_TEXT, "</script>"}
    assert "</script>" in page.each(".flame button", "e.textContent")
    assert page.value("[document.scripts.length, document.images.length]") == [1, 0]
    assert page.value("document.title") != "run"
    page.assert_quiet()


def test_the_profile_switches_and_searches(bpf_lab):
    bpf_lab.launch("--profile", "-o", "run.html", "-o", "run.jsonl", "--", bpf_lab.copy("hotspots"),
                   "serve", 1000, stdin=subprocess.DEVNULL).finish()
    page, stacks = Browser(bpf_lab, "run.html"), bpf_lab.saved("run.jsonl").all("stack")
    running = [one for one in stacks if one["state"] == "running"]
    blocked = [one for one in stacks if one["state"] != "running"]
    assert share(running, "hot") > 0.5 and share(blocked, "nap")
    for graph, drawn in enumerate([running, blocked, stacks]):
        page.value(f"document.querySelector('[for=graph{graph}]').click()")
        frames = page.each(".flame button", "[e.textContent, "
                           "e.offsetWidth / (e.closest('.flame').offsetWidth || 1)]")
        for function in "hot", "nap":
            width = sum(width for name, width in frames if name == function)
            assert width == pytest.approx(share(drawn, function), abs=0.02)
    page.value("""box = document.querySelector('[type=search]'); box.value = 'WARM';
                  box.dispatchEvent(new Event('input', {bubbles: true}))""")
    assert set(page.each(".found", "e.textContent")) == {"warm"}
    assert float(page.value("document.querySelector('output').value").split("%")[0]) == (
        pytest.approx(100 * share(stacks, "warm"), abs=0.1))
    page.assert_quiet()


def test_a_stretch_of_time_has_its_own_flame_graph(bpf_lab):
    owner = {"pid": 1, "proc_id": 1, "comm": "app", "state": "running"}
    second = {"scope": "interval", "span_ns": 10**9}
    records = [{"type": "frames", "stack_id": number, "generation": 0, "frames": ["main", name]}
               for number, name in ((1, "early"), (2, "late"))]
    for number in 1, 1, 1, 2:
        records += [{"type": "budget", **second, **owner, "thread_ns": 10**9, "oncpu_ns": 10**9},
                    {"type": "samples", **second, **owner, "stack_ids": [number], "counts": [99],
                     "times_ns": [10**9]},
                    {"type": "interval", "span_ns": 10**9, "lost": {}}]
    save(bpf_lab.dir / "run.jsonl", records)
    bpf_lab.start([PROCSTAT, "--replay", "run.jsonl", "-o", "run.html"]).finish()
    page = Browser(bpf_lab, "run.html")

    def widths():
        page.value("document.getAnimations().forEach(a => a.finish())")
        frames = page.each(".flame button", "[e.textContent, "
                           "e.offsetWidth / (e.closest('.flame').offsetWidth || 1)]")
        return [round(sum(width for name, width in frames if name == function), 2)
                for function in ("early", "late")]
    assert widths() == [0.75, 0.25]
    page.value("""columns = document.querySelector('.charts svg').querySelectorAll('rect');
                  columns[2].dispatchEvent(new Event('pointerdown'));
                  columns[3].dispatchEvent(new Event('pointerenter'));
                  document.dispatchEvent(new Event('pointerup'))""")
    assert widths() == [0.5, 0.5]
    page.assert_quiet()


@pytest.mark.parametrize("width", [1200, 400])
def test_findings_come_first_and_each_section_is_a_click_away(bpf_lab, width):
    bpf_lab.launch("--profile", "-s", "--slow", "1ms", "--tree", "-i", "100ms", "-o", "run.html",
                   "--", "sh", "-c", 'for mode in user flock; do "$0" $mode 400; done',
                   bpf_lab.copy("stall"), stdin=subprocess.DEVNULL).finish()
    page = Browser(bpf_lab, "run.html")
    page.call("Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1,
              mobile=False)
    headings = page.each("h2", "e.textContent")
    assert headings[0] == "Findings" and headings[1].startswith("Where the time went")
    assert page.value("document.documentElement.scrollWidth <= innerWidth")
    assert len(page.each("nav a", "e.hash")) == len(headings)
    for number in range(len(headings)):
        assert page.value(f"""link = document.querySelectorAll('nav a')[{number}]; link.click();
            heading = document.querySelectorAll('h2')[{number}];
            heading.textContent.startsWith(link.textContent) &&
                heading.getBoundingClientRect().top >= 0 &&
                heading.getBoundingClientRect().top < innerHeight""")
    page.assert_quiet()


def test_the_timeline_shades_the_serial_stretch_of_a_build(bpf_lab):
    def process(number, name, start_s, wall_s, busy=1):
        return {"type": "process", "pid": number, "proc_id": number, "comm": name, "status": 0,
                "start_ns": start_s * 10**9, "wall_ns": wall_s * 10**9,
                "oncpu_ns": busy * wall_s * 10**9}
    save(bpf_lab.dir / "run.jsonl", [
        process(2, "cc", 0, 6), process(3, "cc", 0, 6), process(4, "<ld>", 6, 4),
        process(1, "make", 0, 10, busy=0), {"type": "end", "span_ns": 10**10, "lost": {}}])
    bpf_lab.start([PROCSTAT, "--replay", "run.jsonl", "--tree", "-o", "run.html"]).finish()
    page = Browser(bpf_lab, "run.html")
    places = "[e.offsetLeft, e.offsetWidth].map(x => Math.round(10 * x / e.parentNode.offsetWidth))"
    assert page.each(".lifetimes i", places) == [[6, 4]]
    assert sorted(page.each(".lifetimes span", f"[e.textContent, ...{places}]")) == [
        ["<ld>", 6, 4], ["cc", 0, 6], ["cc", 0, 6], ["make", 0, 10]]
    assert "take 4.00s of the 10.0s" in page.value("document.body.textContent")


def test_a_differential_flame_graph_has_what_grew_in_red(bpf_lab):
    for file, span_s, times in (("a.jsonl", 10, {"grew": 2, "shrank": 4, "went": 1}),
                                ("b.jsonl", 20, {"grew": 8, "shrank": 5})):
        save(bpf_lab.dir / file, [
            *({"type": "stack", "pid": 1, "proc_id": 1, "comm": "app", "state": "running",
               "frames": ["main", name], "samples": 99, "total_ns": seconds * 10**9}
              for name, seconds in times.items()),
            {"type": "end", "span_ns": span_s * 10**9, "lost": {}}])
    bpf_lab.start([PROCSTAT, "--compare", "a.jsonl", "b.jsonl", "-o", "out.html"]).finish()
    page = Browser(bpf_lab, "out.html")

    def redder():
        colours = page.each(".flame button", "[e.offsetWidth, e.textContent, "
                            "...getComputedStyle(e).backgroundColor.match(/[\\d.]+/g).map(Number)]")
        return {name: red > blue for shown, name, red, _, blue, *_ in colours
                if shown and name in ("grew", "shrank", "went")}
    assert redder() == {"grew": True, "shrank": False}
    page.value("document.querySelector('[for=graph1]').click()")
    assert redder() == {"grew": True, "shrank": False, "went": False}
    page.assert_quiet()
