"""A function that an option names is traced with few stepped hits, and no less exactly."""

import collections

import pytest
from callgrind import true_counts
from live import counts, wait_until
from loads import History, build_driver, calls_per_round, running_load
from support import Analysis, compile_c, fprofbpf

pytestmark = pytest.mark.root

ROUNDS = 60
MODES = {
    "func": lambda names: each("--func", names),
    "only": lambda names: each("--only", names),
    "exact-only": lambda names: ["--exact", *each("--only", names)],
}


def each(option, names):
    return [word for name in names for word in (option, name)]


def sqlite_truth():
    """The driver, its output, its edges, and its functions with their calls, the most first."""
    driver = build_driver("sqlite")
    edges, output = true_counts(driver, ROUNDS)
    calls = collections.Counter()
    for (_, callee), count in edges.items():
        calls[callee] += count
    return driver, output, edges, calls.most_common()


def reached_from(name, edges):
    reached, fresh = set(), {name}
    while fresh:
        fresh = {callee for caller, callee in edges if caller in fresh} - reached
        reached |= fresh
    return reached


def stepped_share(analysis):
    return analysis.capture["stepped_hits"] / analysis.capture["probe_hits"]


@pytest.mark.parametrize("mode", [*MODES, "func-alone"])
def test_sqlite_has_callgrinds_counts_and_few_stepped_hits(mode):
    driver, output, true_edges, calls = sqlite_truth()
    chosen = dict(calls[:100:5])
    options = MODES[mode](chosen) if mode in MODES else ["--only", "main", *each("--func", chosen)]
    assert fprofbpf(*options, "--", driver, ROUNDS).stdout == output
    analysis = Analysis()
    for name, count in chosen.items():
        row = analysis.function(name)
        assert (row["cnt"], row["count"]) == (count, "exact"), name
        assert row["time"] != "exact" or row["latency"]["calls"] == count, name
        callees = [edge for edge in analysis.edges if edge["caller"] == name]
        if row["time"] == "exact" and name not in reached_from(name, true_edges):
            below = sum(edge["acc"] for edge in callees)
            assert row["acc"] == pytest.approx(row["own"] + below, abs=0.01), name
        # A frame that outlived its call would take its caller's next callee.
        for edge in callees:
            if edge["callee"] in chosen and edge["cnt"] and edge["count"] == "exact":
                assert edge["cnt"] == true_edges.get((name, edge["callee"])), edge
    if mode != "func":
        # Within a budget, page faults have no records.
        assert stepped_share(analysis) < (0.3 if mode == "only" else 0.1)
        assert analysis.capture["probe_hits"] < 2.5 * sum(chosen.values())


@pytest.mark.alone
def test_a_running_sqlite_is_counted_as_its_levels_change():
    """Calls are under way at the start, and the unpinned functions soon grow too hot to trace."""
    calls = calls_per_round("sqlite", 2000, 2000)
    # The capture covers too few rounds for those that vary from one to the next.
    steady = sorted((name for name in calls if calls[name].is_integer()), key=calls.get)[::-1]
    pinned, others = steady[:60:6], steady[3:60:6]
    with running_load("sqlite") as load, History(load) as history:
        wait_until(lambda: sum(load.rounds()) > 4000, "the steady state")
        fprofbpf(*each("--func", pinned), *each("--only", others), "--pid", load.pid, "-d", 2)
    analysis = Analysis()
    rounds = sum(history.during(analysis.capture))
    for name in pinned:
        row = analysis.function(name)
        assert row["count"] == "exact", name
        assert row["cnt"] == pytest.approx(rounds * calls[name], rel=0.25), name
    for row in analysis.functions:
        if row["name"] in others and row["count"] == "exact":
            assert row["cnt"] == pytest.approx(rounds * calls[row["name"]], rel=0.25), row["name"]


def test_sqlite_as_an_object_has_callgrinds_edges():
    driver, output, true_edges, calls = sqlite_truth()
    assert fprofbpf("--exact", "--object", driver.name, "--", driver, ROUNDS).stdout == output
    analysis = Analysis()
    hot = {name for name, _ in calls[:300]}
    found = {edge: count for edge, count in counts(analysis).items() if edge[1] in hot}
    assert found == {edge: count for edge, count in true_edges.items() if edge[1] in hot}
    assert stepped_share(analysis) < 0.15


def test_the_time_between_two_probes_on_one_instruction_is_no_functions_own():
    """luaL_buffinit runs straight to a jump, which is its entry site and its target's too."""
    fprofbpf("--exact", "--", build_driver("lua"), ROUNDS)
    analysis = Analysis()
    row = analysis.function("luaL_buffinit")
    assert row["cnt"] >= ROUNDS
    assert row.get("own_low", row["own"]) < row["cnt"] * 100e-6, row


@pytest.mark.parametrize("mode", MODES)
def test_a_call_has_its_own_naps_and_none_of_its_callers(mode):
    fprofbpf(*MODES[mode](["slow_*", "quick_*"]), "--", compile_c("tests/targets/chosen.c"))
    analysis = Analysis()
    rows = [row for row in analysis.functions if row["name"].startswith(("slow_", "quick_"))]
    calls = {"slow_recursive": 15, "slow_yielder": 6, "quick_leaver": 10}
    assert len(rows) == 9
    for row in rows:
        name = row["name"]
        assert (row["cnt"], row["count"]) == (calls.get(name, 5), "exact")
        assert row["time"] == "exact" or name == "slow_yielder"
        naps = sum(wait["cnt"] for wait in row.get("waits", []) if wait["cause"] == "sleep")
        assert naps == (5 if name.startswith("slow_") else 0), name


@pytest.mark.alone
def test_the_cost_of_watching_page_faults_is_stated():
    fprofbpf("--exact", "--only", "fill", "--", compile_c("tests/targets/unprobed_ends.c"))
    calibration = Analysis().json["calibration"]
    faults = (64 << 20) // 4096
    assert calibration["subtracted_ms"] > faults * calibration["emulated_ns"] / 4e6


@pytest.mark.alone
@pytest.mark.parametrize("mode", MODES)
def test_page_faults_beside_a_probe_go_to_the_function_that_touched_the_page(mode):
    fprofbpf(*MODES[mode](["touch_*", "place"]), "--", compile_c("tests/targets/first_touch.c"))
    analysis = Analysis()
    touchers = [row for row in analysis.functions if row["name"].startswith("touch_")]
    assert len(touchers) == 5
    for row in touchers:
        if (mode, row["name"]) != ("only", "touch_before_entry_probe"):
            assert row["latency"]["p50"] > 5 * analysis.function("place")["latency"]["p50"], row
            assert row["latency"]["p50"] > 0.01, row


@pytest.mark.parametrize("mode", MODES)
def test_a_call_that_faults_at_once_and_is_recovered_from_is_counted(mode):
    fprofbpf(*MODES[mode](["read_first"]), "--", compile_c("tests/targets/survivor.c"))
    row = Analysis().function("read_first")
    assert (row["cnt"], row["count"]) == (1000, "exact")
