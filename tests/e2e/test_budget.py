"""Captures within the budget: what is exact, what is estimated, and that each says so."""

import math
import pathlib
import statistics
import time

import pytest
from live import build_servant, capturing, counts, running_redis, running_servant
from loads import History, build_driver, calls_per_round, count_interval, running_load
from support import FPROFBPF, Analysis, compile_c, consult, fprofbpf, run

pytestmark = [pytest.mark.root, pytest.mark.alone]


def capture(load, *options, seconds=4):
    """The analysis, and the rounds that the load made meanwhile."""
    with History(load) as history:
        messages = fprofbpf("--pid", load.pid, "--duration", seconds, *options).stderr
    analysis = Analysis()
    analysis.messages = messages
    return analysis, history.during(analysis.capture)[0]


def is_inside_interval(row, truth):
    low, high = count_interval(row)
    return low <= truth <= high < math.inf


def assert_one_tree(analysis, cyclic=()):
    for function in analysis.functions:
        if function["object"] and function["name"] not in cyclic:
            callees = [edge["acc"] for edge in analysis.edges if edge["caller"] == function["name"]]
            assert function["acc"] == pytest.approx(function["own"] + sum(callees), abs=0.02)


def test_busy_program_gets_all_three_levels_in_one_tree():
    with running_load("nested") as load:
        analysis, rounds = capture(load, seconds=8)
    assert analysis.capture["overhead_percent"] <= 5
    assert "goes over its budget" not in analysis.messages
    assert_one_tree(analysis)
    assert consult("fprof.analysis")

    for caller, callee, per_round in (("outer", "middle", 20), ("middle", "inner", 400)):
        edge = analysis.edge(caller, callee)
        assert (edge["count"], edge["time"]) == ("estimated", "sampled")
        assert edge["cnt"] == pytest.approx(per_round * rounds, rel=0.3)
    assert analysis.function("inner")["own"] > 0.7 * analysis.json["totals"]["own"]

    rare, doze = analysis.function("rare"), analysis.function("doze")
    assert rare["count"] == doze["count"] == "exact"
    assert rare["cnt"] == pytest.approx(rounds / 1000, abs=2, rel=0.01)
    assert doze["acc_error"] < 0.1
    assert analysis.edge("doze", "suspend")["acc"] >= doze["cnt"]


def test_time_outside_the_selected_functions_goes_where_samples_show_it():
    with running_load("nested") as load:
        analysis, _ = capture(load, "--only", "rare", seconds=2)
    assert analysis.function("rare")["count"] == "exact"
    for name in ("main", "outer", "inner"):
        assert analysis.function(name)["acc"] > 0.7 * analysis.json["totals"]["own"], name


def test_function_whose_time_a_selected_caller_keeps_has_a_lower_bound():
    with running_load("nested") as load:
        analysis, _ = capture(load, "--only", "main", "--only", "rare", seconds=2)
    assert analysis.function("main")["own"] > 0.7 * analysis.json["totals"]["own"]
    between = analysis.function("run")
    assert between["acc_high"] is None and between["own_high"] is None, between
    summary = fprofbpf("analyse", "--format", "summary").stdout
    assert "- - - - run".split() in map(str.split, summary.splitlines()), summary


def test_sqlite_counts_are_inside_their_intervals():
    per_round = calls_per_round("sqlite", rounds=2000)
    with running_load("sqlite") as load:
        # With so much, the kernel's waits set the number of windows, and not the machine's costs.
        for _ in range(5):
            analysis, rounds = capture(load, "--budget", 20, seconds=10)
            # It is one instruction, so now and then no sample falls in it.
            if analysis.function("pthreadMutexEnter")["acc"]:
                break
    top = sorted(per_round, key=per_round.get)[-100:]
    rows = [(analysis.function(name), per_round[name] * rounds) for name in top]
    assert all(row["count"] != "exact" for row, _ in rows)
    assert sum(is_inside_interval(row, truth) for row, truth in rows) >= 85
    assert sum(truth / 2 < row["cnt"] < 2 * truth for row, truth in rows) >= 90
    assert statistics.median(row["count_error"] for row, _ in rows) < 0.75
    assert analysis.capture["unrooted_samples"] <= 0.01 * analysis.capture["samples"]
    # The wrapper leaves no frame: it jumps to its callee.
    assert analysis.edge("sqlite3_mutex_enter", "pthreadMutexEnter")["acc"] > 0
    malloc = analysis.function("malloc")
    assert (malloc["object"], malloc["count"]) == ("libc.so.6", "estimated") and malloc["own"] > 0
    # libc has no probes, so its count is that of its one caller, which is judged with the rest.
    caller = analysis.function("sqlite3MemMalloc")
    assert caller["name"] in top
    assert malloc["cnt"] == caller["cnt"]
    assert count_interval(malloc) == pytest.approx(count_interval(caller), rel=0.01)
    assert 0.5 < malloc["cnt"] / (per_round["sqlite3MemMalloc"] * rounds) < 2


def test_more_threads_than_cores_get_counts_within_the_budget_and_no_false_page_faults():
    with running_load("pool") as load, History(load) as history:
        fprofbpf("--pid", load.pid, "--duration", 14)
    analysis = Analysis()
    assert analysis.capture["overhead_percent"] <= 5
    assert analysis.capture["windows"] >= 25
    rounds = sum(history.during(analysis.capture))
    assert is_inside_interval(analysis.function("lua_load_round"), rounds)
    waits = {wait["cause"]: wait["cnt"] for wait in analysis.function("suspend")["waits"]}
    assert waits["probes"] > waits.get("page_fault", 0)


def test_count_is_not_extended_from_a_time_that_was_mostly_hits():
    rounds = 8000
    fprofbpf("--", build_driver("sqlite"), rounds)
    analysis = Analysis()
    for name in ("run_statement", "sqlite3_reset", "sqlite3VdbeHalt"):
        row = analysis.function(name)
        assert count_interval(row)[1] >= rounds, row


def test_function_that_turns_hot_is_dropped_and_its_neighbours_stay_exact():
    with running_servant() as servant, capturing("--pid", servant.pid):
        for _ in range(3):
            servant.do("work 2")
        servant.do("work 500000000")  # an hour, if it stayed traced
        servant.do("collect 10")
    analysis = Analysis()
    assert analysis.function("leaf")["count"] != "exact"
    for name, count in (("obey", 5), ("work", 4), ("allocate", 10)):
        row = analysis.function(name)
        assert (row["cnt"], row["count"]) == (count, "exact")
    assert_one_tree(analysis)


def test_idle_daemon_is_exact_with_no_flags():
    with running_servant() as servant, capturing("--pid", servant.pid):
        for _ in range(5):
            servant.do("threads 20")
            time.sleep(0.3)
    analysis = Analysis()
    assert counts(analysis)["step", "leaf"] == 400 and analysis.capture["samples"] == 0
    called = [row for row in analysis.functions if row["cnt"]]
    assert {(row["count"], row["time"]) for row in called} == {("exact", "exact")}


def test_idle_redis_keeps_its_own_counts_exact():
    """Its allocator's statistics make 24,000 calls a second, which is over the budget."""
    # Whether all of redis fits depends on what a breakpoint costs on this machine.
    half = ("--object=redis-server", "--object=libjemalloc*", "--exclude=[a-mA-Z]*")
    with running_redis() as redis, capturing("--pid", redis.pid, *half):
        time.sleep(2)
        assert redis.ask("set", "key", "value") == "OK"
        time.sleep(6)
    analysis = Analysis()
    assert analysis.function("setCommand")["cnt"] == 1
    for name in ("setCommand", "processCommand", "serverCron"):
        assert analysis.function(name)["count"] == "exact"
    assert analysis.capture["overhead_ms"] < 0.02 * analysis.capture["duration_ms"]


def test_short_command_is_exact_and_a_long_one_falls_back_with_a_notice():
    program = build_servant()
    assert "--exact" not in fprofbpf("--", program, input="work 4000\n").stderr
    assert Analysis().json["totals"]["count"] == "exact"
    assert counts(Analysis())["step", "leaf"] == 8000

    assert "--exact" in fprofbpf("--", program, input="threads 200000000\n").stderr
    analysis = Analysis()
    assert analysis.function("leaf")["count"] != "exact" and analysis.function("leaf")["own"] > 0
    assert analysis.edge("worker", "work")["cnt"] == 2


def test_func_is_traced_whatever_it_costs_with_a_warning():
    with running_load("nested") as load:
        analysis, rounds = capture(load, "--func", "middle", seconds=2)
    assert "--func is over the budget" in analysis.messages
    middle = analysis.edge("outer", "middle")
    assert middle["count"] == "exact" and middle["cnt"] == pytest.approx(20 * rounds, rel=0.1)
    assert analysis.function("inner")["count"] != "exact"


def test_waits_go_to_the_functions_that_wait_however_often_they_switch():
    with running_load("switching") as load:
        analysis, rounds = capture(load, seconds=3)
        # By default a few hundred waits are picked, and chance alone moves their ratio by 10%.
        closer, _ = capture(load, "--budget", 50, "--only", "main", seconds=2)
    duration = analysis.capture["duration_ms"]
    assert analysis.capture["lost_events"] == 0
    for thread in analysis.json["threads"]:
        assert 0.7 * duration < thread["own"] + thread["suspended"] < 1.01 * duration
    assert analysis.edge("hibernate", "suspend")["acc"] == pytest.approx(duration, rel=0.01)
    echo, receipt = (analysis.edge(name, "suspend") for name in ("await_echo", "await_receipt"))
    assert echo["cnt"] + receipt["cnt"] == pytest.approx(4 * rounds, rel=0.2)
    assert abs(receipt["cnt"] - rounds) <= 2 * receipt["cnt"] * receipt["count_error"]
    echo, receipt = (closer.edge(name, "suspend") for name in ("await_echo", "await_receipt"))
    assert echo["cnt"] == pytest.approx(3 * receipt["cnt"], rel=0.2)
    assert analysis.function("main")["acc"] > 0.7 * duration  # through the signal frame
    assert analysis.capture["unrooted_samples"] <= 0.01 * analysis.capture["samples"]
    # The hooks alone take about the whole budget here, more or less by the machine.
    overhead, warnings = analysis.capture["overhead_percent"], analysis.messages.count("over its")
    assert warnings == 1 if overhead > 10 else warnings <= (overhead > 2.5)


def test_bursts_longer_than_a_window_get_a_lower_bound():
    with running_load("bursts") as load:
        analysis, rounds = capture(load, seconds=3)
    burst = analysis.function("burst")
    assert burst["count_high"] is None and burst["own"] > 0
    assert burst["count_low"] <= 300_000 * (rounds + 1)
    assert analysis.json["totals"]["count"] != "exact"


def test_probes_that_a_dead_leader_silences_are_not_called_exact():
    with running_load("bursts", "leaderless") as load:
        analysis, rounds = capture(load, seconds=4)
    spin = analysis.function("spin")
    assert spin["own"] > 0 and analysis.json["totals"]["count"] != "exact"
    if spin["count"] == "exact":
        assert spin["cnt"] == pytest.approx(rounds, abs=2) and rounds > 5
    else:
        assert "main thread" in spin["reason"] or "without its probes" in spin["reason"]


def test_thread_that_spins_without_a_call_is_found():
    with running_servant() as servant:
        servant.tell("spin 100000")
        fprofbpf("--exact", "--pid", servant.pid, "--duration", "0.2")
    assert Analysis().edge("obey", "spin")["acc"] > 150


def test_stack_that_cannot_be_unwound_is_kept_and_marked():
    with running_load("nested", "deep") as load:
        fprofbpf("--pid", load.pid, "--duration", "0.5")
    analysis = Analysis()
    assert analysis.capture["unrooted_samples"] > 0
    assert analysis.function("truncated_stack")["acc"] > analysis.function("inner")["own"] > 0


def test_trace_holds_all_that_the_one_step_form_uses():
    with running_load("nested") as load:
        fprofbpf("trace", "--pid", load.pid, "--duration", 3)
    fprofbpf("profile")
    analysis = Analysis()
    assert analysis.json == Analysis("fprof.trace").json
    inner = analysis.function("inner")
    assert inner["cnt"] > 0 and inner["own"] > 0 and inner["count"] == "estimated"


def test_without_perf_events_it_says_so_and_keeps_the_rest():
    wrapper = compile_c("tests/targets/no_perf_events.c")
    with running_load("nested") as load:
        result = run(wrapper, FPROFBPF, "--pid", load.pid, "--duration", 3)
    assert "perf events are not available" in result.stderr
    analysis = Analysis()
    assert analysis.function("inner")["time"] == "none"
    assert analysis.function("inner")["count"] == "estimated" and analysis.function("inner")["cnt"]
    assert analysis.function("rare")["count"] == "exact" and analysis.function("rare")["cnt"] > 0


def test_cprof_counts_in_the_kernel():
    fprofbpf("--exact", "--mode", "cprof", "--", build_servant(), input="threads 50\n")
    assert "{{servant,leaf,0},200}" in consult("fprof.analysis")[0]
    assert Analysis().function("leaf")["time"] == "none"

    with running_load("nested") as load:
        analysis, rounds = capture(load, "--mode", "cprof", seconds=5)
    assert analysis.function("rare")["cnt"] == pytest.approx(rounds / 1000, abs=2, rel=0.01)
    assert analysis.function("inner")["cnt"] == pytest.approx(400 * rounds, rel=0.35)


def test_cprof_does_not_count_the_turns_of_a_loop_as_calls():
    fprofbpf("--exact", "--mode", "cprof", "--", compile_c("tests/targets/hazards/backedge.c"))
    assert Analysis().function("gcd")["count"] == "none"


def test_eprof_gives_its_table():
    fprofbpf("--mode", "eprof", "--", build_driver("sqlite"), 3)
    table = pathlib.Path("fprof.analysis").read_text()
    assert "[uS / CALLS]" in table
    row = next(line for line in table.splitlines() if ":run_statement/0" in line)
    assert row.split()[1] == "18"
