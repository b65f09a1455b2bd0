"""Time goes to the right frames on coroutine, signal and goroutine stacks, and in the C runtime."""

import pytest
from live import build_servant, capturing, counts, profile_command, running_servant
from support import ROOT, Analysis, compile_c, run

pytestmark = pytest.mark.root


def profile_stacks(kind):
    return profile_command("--", compile_c("tests/targets/stacks.c", "-pthread"), kind)


def callers_of(analysis, name):
    return {edge["caller"] for edge in analysis.edges if edge["callee"] == name}


def test_coroutines_keep_their_frames_across_switches_and_threads():
    analysis = profile_stacks("coroutines")
    for name, least_ms in (("light", 9 * 2), ("heavy", 9 * 10)):
        step = analysis.edge(name, f"{name}_step")
        assert step["cnt"] == 10 and step["acc"] >= 0.9 * least_ms
        assert analysis.function(name)["acc"] >= step["acc"]
        assert callers_of(analysis, f"{name}_step") == {name}
    for name in ("light", "heavy"):
        assert callers_of(analysis, name) <= {"schedule", "thread_start"}
    assert analysis.function("schedule")["own"] < analysis.function("light_step")["own"]


def test_handler_on_a_higher_stack_leaves_the_interrupted_frames_open():
    analysis = profile_stacks("signal")
    assert analysis.function("handle")["cnt"] == 10
    for caller, callee in (("take_signals", "above"), ("above", "interrupted")):
        edge = analysis.edge(caller, callee)
        assert edge["cnt"] == 10 and edge["acc"] >= 90
        assert callers_of(analysis, callee) == {caller}


def test_goroutines_keep_their_frames_when_their_stacks_move():
    run("go", "build", "-o", "words", ROOT / "tests/targets/words.go")
    analysis = profile_command("--", "./words")
    assert counts(analysis)["main.descend", "main.descend"] == 1000
    assert callers_of(analysis, "main.descend") == {"main.digest", "main.descend"}
    descend = analysis.function("main.descend")
    assert analysis.edge("main.digest", "main.descend")["acc"] >= descend["own"]
    assert analysis.function("garbage_collect")["cnt"] > 0


def test_calls_into_the_c_runtime_are_leaves_with_counts():
    analysis = profile_command("--", build_servant(), input="threads 3\nrest 50\nwork 1\n")
    for caller, leaf, calls in (("obey", "puts", 3), ("serve", "fgets", 4), ("doze", "usleep", 1)):
        edge = analysis.edge(caller, leaf)
        assert (edge["callee_object"], edge["cnt"], edge["count"]) == ("libc.so.6", calls, "exact")
    assert not [edge for edge in analysis.edges if edge["caller_object"] == "libc.so.6"]
    assert analysis.edge("doze", "suspend")["acc"] >= 50
    assert analysis.function("pthread_create")["own"] > 0


def test_c_runtime_itself_is_never_probed():
    def text_of_libc(pid):
        with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb") as memory:
            line = next(line for line in maps if "libc.so" in line and " r-xp " in line)
            start, end = (int(number, 16) for number in line.split()[0].split("-"))
            memory.seek(start)
            return memory.read(end - start)

    with running_servant() as servant:
        before = text_of_libc(servant.pid)
        with capturing("--only", "puts", "--pid", servant.pid):
            servant.do("work 1")
            assert text_of_libc(servant.pid) == before
    assert counts(Analysis()) == {("obey", "puts"): 1}
