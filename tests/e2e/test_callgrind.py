"""Counts on real code equal Callgrind's, edge by edge."""

import pytest
from callgrind import true_counts
from live import counts
from loads import build_driver
from support import Analysis, fprofbpf

pytestmark = pytest.mark.root

# Start-up code that libc calls, or that has no unwind table and so gets no probes.
START_UP = {
    "_start", "unknown", "thread_start", "undefined", "frame_dummy", "register_tm_clones",
    "deregister_tm_clones", "__do_global_dtors_aux",
}


def between_own_functions(edges):
    return {
        edge: count
        for edge, count in edges.items()
        if not any(name in START_UP or name.startswith("0x") for name in edge)
    }


@pytest.mark.parametrize("returns", ["auto", "sites"])
@pytest.mark.parametrize("driver", ["sqlite", "lua"])
def test_counts_equal_callgrinds(driver, returns):
    program = build_driver(driver)
    expected, output = true_counts(program, 60)

    options = ("--exact", "--no-gc", "--returns", returns)
    assert fprofbpf(*options, "--", program, 60).stdout == output
    analysis = Analysis()
    assert analysis.capture["lost_events"] == 0
    assert len(expected) > 500
    analysis.edges = [edge for edge in analysis.edges if edge["callee_object"] == program.name]
    assert between_own_functions(counts(analysis)) == between_own_functions(expected)
    assert {row["count"] for row in analysis.functions if row["cnt"]} == {"exact"}
    assert {row["time"] for row in analysis.functions if row["cnt"]} == {"exact"}
    if returns == "auto":
        assert analysis.capture["stepped_hits"] < 0.1 * analysis.capture["probe_hits"]
