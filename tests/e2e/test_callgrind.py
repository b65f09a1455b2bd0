"""Counts on real code equal Callgrind's, edge by edge."""

import pytest
from callgrind import true_counts
from live import counts
from support import Analysis, compile_c, fprofbpf

pytestmark = pytest.mark.root

DRIVERS = {
    "sqlite": ("tests/targets/sqlite_driver.c", "-l:libsqlite3.a", "-lm"),
    "lua": (
        "tests/targets/lua_driver.c", "-no-pie", "-I/usr/include/lua5.4", "-l:liblua5.4.a", "-lm",
    ),
}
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
@pytest.mark.parametrize("driver", DRIVERS)
def test_counts_equal_callgrinds(driver, returns):
    program = compile_c(*DRIVERS[driver])
    expected, output = true_counts(program, 60)

    assert fprofbpf("--exact", "--returns", returns, "--", program, 60).stdout == output
    analysis = Analysis()
    assert analysis.capture["lost_events"] == 0
    assert len(expected) > 500
    assert between_own_functions(counts(analysis)) == between_own_functions(expected)
    assert {row["count"] for row in analysis.functions if row["cnt"]} == {"exact"}
