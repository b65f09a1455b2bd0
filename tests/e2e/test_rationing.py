"""Targets that wait too often for each wait to be recorded within the budget."""

import json
import os
import pathlib
import re
import signal
import time

import pytest
from live import capturing, running_ready, wait_until
from loads import History, build_driver, running_load
from support import ROOT, Analysis, fprofbpf, run

pytestmark = pytest.mark.root

ROUNDS, NAPS, ERRANDS, TICKS = range(4)
NOTICE = "waits too often to record each wait"


def capture(*options, command=(), seconds=4):
    """The analysis, the true rounds of each kind, and the messages."""
    with running_load("restless") as load, History(load) as history:
        result = fprofbpf(*command, "--pid", load.pid, "--duration", seconds, *options)
    analysis = Analysis("fprof.trace" if command else "fprof.profile")
    return analysis, history.during(analysis.capture), result.stderr


def holds(row, figure, truth):
    """At twice its 95% interval, which chance does not leave."""
    error = row["count_error" if figure == "cnt" else "time_error"]
    return abs(row[figure] - truth) <= 2 * error * row[figure]


def kernel_figures(pid):
    """Of the main thread: its context switches, and its CPU time in ms."""
    task = pathlib.Path(f"/proc/{pid}/task/{pid}")
    switches = re.findall(r"ctxt_switches:\s+(\d+)", (task / "status").read_text())
    return sum(map(int, switches)), int((task / "schedstat").read_text().split()[0]) / 1e6


def stop(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: "(stopped)" in pathlib.Path(f"/proc/{pid}/status").read_text(), "the stop")


def test_rare_waits_are_found_among_the_many_and_marked():
    analysis, rounds, messages = capture("--exclude", "nap", "--func", "doze")
    duration = analysis.capture["duration_ms"]
    assert messages.count(NOTICE) == 1
    assert analysis.capture["unwatched_waits"] > 0.6 * analysis.function("suspend")["cnt"]

    many = analysis.edge("await_echo", "suspend")
    assert many["count"] == "estimated" and many["cnt"] == pytest.approx(rounds[ROUNDS], rel=0.2)
    assert all(wait["estimated"] for wait in many["waits"])
    naps = analysis.edge("nap", "suspend")
    assert naps["time"] == "sampled" and holds(naps, "acc", 40 * rounds[NAPS])
    assert 0 < naps["time_error"] < 1 and naps["waits"][0]["cause"] == "sleep"

    doze = analysis.function("doze")
    assert doze["count"] == "exact" and doze["cnt"] == pytest.approx(rounds[ROUNDS] / 1009, abs=3)
    assert doze["acc"] >= 2 * (doze["cnt"] - 1) and doze["own"] < 0.1 * doze["acc"]
    assert analysis.edge("doze", "suspend")["cnt"] == pytest.approx(doze["cnt"], rel=0.2)

    ticks = analysis.edge("tick", "suspend")
    assert ticks["cnt"] == pytest.approx(rounds[TICKS], rel=0.1) and ticks["acc"] > 0.97 * duration
    errands = [thread for thread in analysis.json["threads"] if thread["suspended"] < duration / 20]
    assert len(errands) == pytest.approx(rounds[ERRANDS], abs=3)
    assert sum(thread["own"] for thread in errands) < 0.5 * len(errands)


def test_watches_keep_step_with_no_period_of_the_target():
    """A round takes about as long as the least time from one watch to the next."""
    with running_load("bursts", "waits") as load, History(load) as history:
        fprofbpf("--pid", load.pid, "--duration", 6, "--exclude", "leisurely")
    analysis = Analysis()
    assert analysis.capture["unwatched_waits"] > 0
    waits = analysis.function("leisurely")
    true_ms = 20 * history.during(analysis.capture)[0]
    assert abs(waits["acc"] - true_ms) <= 1.5 * waits["acc_error"] * waits["acc"]


def test_sums_are_the_kernels():
    with running_load("restless") as load:
        stop(load.pid)
        before = kernel_figures(load.pid)
        with capturing("--pid", load.pid, "--only", "run"):
            os.kill(load.pid, signal.SIGCONT)
            time.sleep(2)
            stop(load.pid)
            switches, cpu_ms = (b - a for a, b in zip(before, kernel_figures(load.pid)))
    analysis = Analysis()
    main = next(thread for thread in analysis.json["threads"] if thread["tid"] == load.pid)
    assert analysis.capture["unwatched_waits"] > switches
    assert sum(wait["cnt"] for wait in main["waits"]) == pytest.approx(switches, rel=0.001)
    ran_ms = analysis.capture["duration_ms"] - main["suspended"]
    assert ran_ms == pytest.approx(cpu_ms, rel=0.03)
    assert analysis.function("suspend")["count"] == analysis.function("suspend")["time"] == "exact"


def test_a_budget_that_allows_it_records_each_wait():
    analysis, rounds, messages = capture("--budget", 100, "--exclude", "nap", seconds=2)
    assert NOTICE not in messages and analysis.capture["unwatched_waits"] == 0
    assert analysis.edge("nap", "suspend")["cnt"] == pytest.approx(rounds[NAPS], abs=2)
    assert not any("estimated" in wait for wait in analysis.function("suspend")["waits"])


def test_timeline_and_text_show_what_was_not_watched():
    analysis, _, _ = capture(command=["trace"], seconds=2)
    assert re.search(r"sleep ~[\d.]+ ms in ~\d+ waits", fprofbpf("analyse", "fprof.trace").stdout)
    events = json.loads(fprofbpf("analyse", "fprof.trace", "--format", "perfetto").stdout)
    waits = [event for event in events["traceEvents"] if event.get("cat") == "wait"]
    assert "suspend: not watched" in {event["name"] for event in waits}
    waited_ms = sum(event["ts"] * (1 if event["ph"] == "E" else -1) for event in waits) / 1000
    assert waited_ms == pytest.approx(analysis.function("suspend")["acc"], rel=0.001)


def test_a_go_program_keeps_each_wait_and_is_warned_of_the_cost():
    run("go", "build", "-o", "restless", ROOT / "tests/targets/restless.go")
    with running_ready("./restless") as pid:
        options = ("--only", "main.main", "--budget", 0.5, "--duration", 2)
        messages = fprofbpf("--pid", pid, *options).stderr
    analysis = Analysis()
    assert messages.count("it switches stacks, so none can be left out") == 1
    assert NOTICE not in messages and analysis.capture["unwatched_waits"] == 0
    assert analysis.function("suspend")["cnt"] > 4000


def test_a_short_command_keeps_each_wait():
    fprofbpf("--only", "doze", "--", "timeout", 0.5, build_driver("restless"), status=124)
    analysis = Analysis()
    assert analysis.capture["unwatched_waits"] == 0 and analysis.function("suspend")["cnt"] > 2000
