"""fprofbpf against what OTP's fprof wrote for the same events."""

import pathlib

import pytest

from support import CASES, Analysis, consult, fprofbpf

NAMES = sorted(path.stem for path in CASES.glob("*.events"))


def analyse(name):
    """Leaves the case's analysis in the file "ours"."""
    script = CASES / f"{name}.events"
    first_line = script.read_bytes().splitlines()[0].decode()
    words = first_line.split()[2:] if first_line.startswith("# options:") else []
    fprofbpf("profile", "--events", script)
    fprofbpf("analyse", "--dest", "ours", *("--" + word.replace("_", "-") for word in words))


@pytest.mark.parametrize("name", [name for name in NAMES if name != "long_names"])
def test_analysis_is_fprofs_byte_for_byte(name):
    analyse(name)
    assert pathlib.Path("ours").read_bytes() == (CASES / f"{name}.analysis").read_bytes()


def test_long_names_give_fprofs_terms():
    analyse("long_names")
    expected = consult(CASES / "long_names.analysis")
    assert len(expected) == 10
    assert consult("ours") == expected


@pytest.mark.parametrize("name", NAMES)
def test_json_functions_are_the_sums_of_their_edges(name):
    fprofbpf("profile", "--events", CASES / f"{name}.events")
    analysis = Analysis()
    assert sum(edge["cnt"] for edge in analysis.edges) == analysis.json["totals"]["cnt"] > 0
    for function in analysis.functions:
        identity = function["object"], function["name"]
        edges = [e for e in analysis.edges if (e["callee_object"], e["callee"]) == identity]
        for column in ("cnt", "acc", "own"):
            assert function[column] == pytest.approx(sum(e[column] for e in edges), abs=1e-6)
        assert (function["count"], function["time"]) == ("exact", "exact")
        assert function["count_error"] == function["time_error"] == 0


def test_json_has_the_figures_of_the_fprof_format():
    fprofbpf("profile", "--events", CASES / "two_threads_totals.events")
    analysis = Analysis()
    edge = analysis.edge("write", "suspend")
    assert (edge["caller_object"], edge["callee_object"]) == ("libc.so.6", "")
    assert (edge["cnt"], edge["acc"], edge["own"]) == (1, 0.05, 0)
    assert analysis.function("hash")["cnt"] == 2
    assert analysis.capture["duration_ms"] == 0.55
    assert [(t["tid"], t["own"]) for t in analysis.json["threads"]] == [(101, 0.445), (100, 0.15)]


def test_json_holds_any_name():
    fprofbpf("profile", "--events", CASES / "odd_names.events")
    assert {function["name"] for function in Analysis().functions} >= {
        r"bad\xff\xc3(\xef\xbf\xbf",
        "tab\tnl\n\x01\x1b\x7f\x85%",
        'operator"" _km(long double)',
        "back\\slash",
        "計算🙂",
    }
