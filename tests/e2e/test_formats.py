"""The callgrind, folded, tree and perfetto formats, each through a program that reads it."""

import json
import pathlib
import re
import subprocess
import xml.etree.ElementTree

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from support import CASES, ROOT, Analysis, compile_c, fprofbpf, refusal, run

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
TRACE = ROOT / "tests" / "samples" / "v3.trace"
SCRIPT = """
    0    1 inside app main
    100  1 call app load
    200  1 out lock
    700  1 in 2 50
    700  1 call lib parse
    1000 1 return
    1000 1 call app tiny
    1001 1 unwind 2
    1001 1 call lib parse
    1200 1 out disk
    1600 1 in
    2000 1 return
"""
ODD_NAMES = {
    "</script>": "</script>",
    r"a\"b'c": "a\"b'c",
    "x;y": "x;y",
    r"two\x0afn=lines": "two?fn=lines",
    r"\x1b[31mred": "?[31mred",
    r"bad\xff": "bad?",
    "(7) take 12": "(7) take 12",
}
# DevTools pairs begins and ends on one stack, so it gets a thread at a time.
READ_TRACE = """
    return import('./models/trace/trace.js').then(async trace => {
        const events = JSON.parse(arguments[0]).traceEvents, slices = [];
        for (const ofThread of Map.groupBy(events, event => event.tid).values()) {
            const model = trace.TraceModel.Model.createWithAllHandlers();
            await model.parse(ofThread);
            const parsed = model.parsedTrace();
            for (const thread of trace.Handlers.Threads.threadsInTrace(parsed.data ?? parsed))
                for (const entry of thread.entries)
                    slices.push({name: entry.name, kind: entry.cat, us: entry.dur,
                                 parent: thread.entryToNode.get(entry)?.parent?.entry.name ?? ''});
        }
        return slices;
    });
"""


def analyse(name, *options, path="fprof.profile"):
    return fprofbpf("analyse", path, "--format", name, *options).stdout


def load(script):
    fprofbpf("profile", "--events", "-", input=script)


def totals_of(path="fprof.profile"):
    totals = Analysis(path).json["totals"]
    return round(totals["own"] * 1000), round(totals["suspended"] * 1000), totals["cnt"]


def annotate(*options, narrowing=(), path="fprof.profile"):
    """What callgrind_annotate prints: (CPU, wait, calls) by the rest of the line."""
    fprofbpf("analyse", path, "--dest", "out.callgrind", *narrowing)
    plain = ("--auto=no", "--show-percs=no", "--threshold=100")
    result = run("callgrind_annotate", *plain, *options, "out.callgrind")
    assert not result.stderr
    rows = re.findall(r"^ *([\d,.]+) +([\d,.]+) +([\d,.]+) +(.*)$", result.stdout, re.M)
    return {row[3]: tuple(int(re.sub(r"\D", "", n) or 0) for n in row[:3]) for row in rows}


def flames(*options, path="fprof.profile"):
    """The frames that flamegraph.pl draws, as (name, microseconds)."""
    result = run("perl", FLAMEGRAPH, "--minwidth=0", input=analyse("folded", *options, path=path))
    assert not result.stderr
    titles = xml.etree.ElementTree.fromstring(result.stdout).findall(".//{*}title")
    frames = [re.fullmatch(r"(.*) \(([\d,]+) samples, .*", title.text) for title in titles]
    return [(frame[1], int(frame[2].replace(",", ""))) for frame in frames]


def tree_lines(*options, path="fprof.profile"):
    return analyse("tree", *options, path=path).split("FUNCTION\n")[1].splitlines()


def check_totals(path):
    own, suspended, calls = totals = totals_of(path)
    rows = annotate(path=path)
    assert rows.pop("PROGRAM TOTALS") == totals
    assert tuple(map(sum, zip(*rows.values()))) == totals
    assert dict(flames(path=path))["all"] == own + suspended
    for time, expected in ("cpu", own), ("wait", suspended), ("both", own + suspended):
        lines = analyse("folded", "--time", time, path=path).splitlines()
        assert sum(int(line.split()[-1]) for line in lines) == expected
        assert tree_lines("--time", time, path=path)[0].split()[1] == f"{expected / 1000:.3f}"
    assert re.search(f"waiting, ~?{calls} calls", analyse("tree", path=path))


@pytest.mark.parametrize(
    "case",
    ["attach_mid_call", "gc", "mutual_recursion", "spawn_exit", "suspend_in_recursion"],
)
def test_formats_agree_on_the_totals(case):
    fprofbpf("profile", "--events", CASES / f"{case}.events")
    check_totals("fprof.profile")


def test_callgrind_has_self_and_inclusive_costs():
    load(SCRIPT)
    own, inclusive = annotate(), annotate("--inclusive=yes")
    assert own["(in app):main [app]"] == (100, 0, 0)
    assert own["???:suspend: lock [???]"] == (0, 500, 1)
    assert inclusive["(in app):main [app]"] == (1100, 900, 0)
    assert inclusive["(in app):load [app]"] == (401, 500, 1)
    assert inclusive["(in lib):parse [lib]"] == (899, 400, 2)


def test_narrowed_callgrind_keeps_a_functions_figures():
    load(SCRIPT)
    rows = annotate("--inclusive=yes", narrowing=("--focus", "parse"))
    assert rows.pop("(in lib):parse [lib]") == (899, 400, 2)
    assert rows.pop("PROGRAM TOTALS") == totals_of()
    assert rows and all("{left out}" in name for name in rows)


def test_folded_is_narrowed_by_path():
    load(SCRIPT)
    assert analyse("folded", "--time", "wait") == (
        "main;load;suspend: lock 500\nmain;parse;suspend: disk 400\n"
    )
    assert analyse("folded", "--focus", "lib:parse", "--time", "cpu") == (
        "main;parse 599\nmain;load;parse 300\n"
    )
    assert analyse("folded", "--top", 2, "--time", "cpu") == (
        "main 100\nmain;parse 599\nmain;(other) 401\n"
    )


def test_frames_above_the_focus_have_no_figures_and_leave_top_to_it():
    load(SCRIPT)
    assert tree_lines("--focus", "tiny", "--top", 1) == [
        "100.0%         0.001                            all",
        "100.0%         0.001                              main [app]",
        "100.0%         0.001                                load [app]",
        "100.0%         0.001         0.001           1        tiny [app]",
    ]


def test_narrowed_cprof_keeps_an_objects_count():
    load(SCRIPT)
    term = "".join(analyse("cprof", "--focus", "tiny").split())
    assert term == "{4,[{app,2,[{{app,tiny,0},1}]}]}."


def test_tree_sums_what_is_under_the_threshold():
    load(SCRIPT)
    assert tree_lines("--threshold", 20) == [
        "100.0%         2.000                            all",
        "100.0%         2.000         0.100           -    main [app]",
        " 50.0%         0.999         0.599           1      parse [lib]",
        " 20.0%         0.400                         1        suspend: disk",
        " 45.0%         0.901         0.100           1      load [app]",
        " 25.0%         0.500                         1        suspend: lock",
        " 15.1%         0.301                                  (2 more)",
    ]
    assert "tiny" not in analyse("tree") and "tiny" in analyse("tree", "--threshold", 0)


def test_names_stay_text():
    calls = [f'{i} 1 call "{name}" "{name}"' for i, name in enumerate(ODD_NAMES)]
    load("\n".join(calls) + "\n50 1 exit")
    shown = list(ODD_NAMES.values())
    assert set(annotate()) >= {f"(in {name}):{name} [{name}]" for name in shown}
    assert [line[48:].strip() for line in tree_lines()[1:]] == [f"{n} [{n}]" for n in shown]
    # flamegraph.pl itself turns angle brackets into round ones.
    drawn = {"(/script)", "x:y", "(7) take_12", "all", shown[1], *shown[3:6]}
    assert {name for name, _ in flames()} == drawn


def test_timeline_needs_a_trace():
    load(SCRIPT)
    assert "'fprofbpf trace'" in refusal("analyse", "--dest", "out.perfetto")
    assert not pathlib.Path("out.perfetto").exists()
    assert "matches no" in refusal("analyse", TRACE, "--format", "perfetto", "--focus", "nil")


def test_timeline_takes_a_pipe_and_a_trace_cut_short():
    with subprocess.Popen(["cat", TRACE], stdout=subprocess.PIPE) as cat:
        fprofbpf("analyse", "-", "--dest", "out.perfetto", stdin=cat.stdout)
    piped = pathlib.Path("out.perfetto").read_text()
    assert piped == analyse("perfetto", path=TRACE)
    pathlib.Path("cut.trace").write_bytes(TRACE.read_bytes()[:-1])
    result = fprofbpf("analyse", "cut.trace", "--format", "perfetto")
    assert result.stderr.count("cut short") == 1
    assert json.loads(result.stdout)["traceEvents"] == json.loads(piped)["traceEvents"]


@pytest.fixture
def slices_of():
    """Reads a timeline with the trace engine of Chromium's DevTools."""
    options = webdriver.ChromeOptions()
    for argument in "--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND":
        options.add_argument(argument)
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as browser:
        browser.get("devtools://devtools/bundled/devtools_app.html")
        yield lambda *narrowing: browser.execute_script(
            READ_TRACE, analyse("perfetto", *narrowing, path="fprof.trace")
        )


@pytest.mark.root
def test_timeline_of_real_waits(slices_of):
    program = compile_c("tests/targets/waiters.c", "-D_GNU_SOURCE", "-pthread")
    fprofbpf("trace", "--exact", "--exclude", "clock_gettime", "--", program)
    check_totals("fprof.trace")
    _, suspended, calls = totals_of("fprof.trace")
    slices = slices_of()
    waits = [piece for piece in slices if piece["kind"] == "wait"]
    assert len(waits) + sum(piece["kind"] == "call" for piece in slices) == calls
    assert sum(wait["us"] for wait in waits) == pytest.approx(suspended, rel=0.01)
    nesting = {(piece["parent"], piece["name"]) for piece in slices}
    assert {("take_lock", "suspend: lock"), ("suspend: sleep", "runnable")} <= nesting

    top = slices_of("--top", 3, "--sort", "own")
    assert 1 <= len({piece["name"] for piece in top if piece["kind"] == "call"}) <= 3
    focused = slices_of("--focus", "nap")
    assert [piece["name"] for piece in focused if not piece["parent"]] == ["nap"] * 10
    (holder,) = [row for row in Analysis("fprof.trace").json["threads"] if row["comm"] == "holder"]
    events = json.loads(analyse("perfetto", "--pid", holder["pid"], path="fprof.trace"))
    assert {event["pid"] for event in events["traceEvents"]} == {holder["pid"]}
    wakers = {event.get("args", {}).get("woken_by") for event in events["traceEvents"]}
    assert f"holder (tid {holder['tid']})" in wakers
