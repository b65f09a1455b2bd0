"""CPython's own frames. FPROFBPF_PYTHON names another interpreter than Debian's."""

import contextlib
import ctypes
import json
import os
import pathlib
import shutil
import struct
import sys

import pytest
from live import PIPES, capturing, running_ready, started
from loads import running_load
from support import LIBPYTHON, ROOT, Analysis, compile_c, consult, fprofbpf, run

pytestmark = [pytest.mark.root, pytest.mark.alone]

PYTHON = (os.environ.get("FPROFBPF_PYTHON", "/usr/bin/python3"), "-IS")
DRIVER = ROOT / "tests" / "targets" / "python_driver.py"
CASES = ROOT / "tests" / "targets" / "python_cases.py"
LOOP = "_PyEval_EvalFrameDefault"
# To trace the whole interpreter takes seconds. The budget is for more samples.
FEW_PROBES = ("--only", "Py_RunMain", "--budget", 25)


def launch(case, options=FEW_PROBES, python=PYTHON):
    fprofbpf(*options, "--", *python, CASES, case)
    return Analysis()


def attach(case, *options):
    with running_ready(*PYTHON, CASES, case) as pid:
        fprofbpf("--pid", pid, "--duration", 1, *options)
    return Analysis()


def stacks():
    lines = fprofbpf("analyse", "--format", "folded").stdout.splitlines()
    return [line.rpartition(" ")[0].replace(" [~]", "").split(";") for line in lines]


def callers(analysis, name):
    return {edge["caller"] for edge in analysis.edges if edge["callee"] == name}


def waits_of(analysis, name):
    return {wait["cause"]: wait["time"] for wait in analysis.function(name)["waits"]}


@contextlib.contextmanager
def held(pid):
    """By ptrace, since a capture's watchdog would end a SIGSTOP."""
    seize, interrupt, detach = 0x4206, 0x4207, 17
    ptrace = ctypes.CDLL(None).ptrace
    assert ptrace(seize, pid, None, None) == ptrace(interrupt, pid, None, None) == 0
    os.waitpid(pid, 0)
    try:
        yield
    finally:
        ptrace(detach, pid, None, None)


def test_running_service_shows_the_function_that_queries():
    with running_load("python", PYTHON[1], DRIVER, program=PYTHON[0]) as load:
        fprofbpf("--pid", load.pid, "--duration", 1.5)
    analysis = Analysis()
    row = analysis.function("load_customer")
    first_line = DRIVER.read_text().splitlines().index("def load_customer(key):") + 1
    assert (row["object"], row["file"], row["line"]) == (str(DRIVER), str(DRIVER), first_line)
    assert (row["count"], row["time"]) == ("none", "sampled")
    assert row["acc"] > 0.2 * analysis.function("serve")["acc"]
    assert analysis.capture["unrooted_samples"] < analysis.capture["samples"] / 20
    queries = [stack for stack in stacks() if "sqlite3VdbeExec" in stack]
    assert queries and all("load_customer" in stack for stack in queries)
    assert any("load_customer" in term for term in consult("fprof.analysis"))


def test_plain_command_shows_the_function_that_queries():
    fprofbpf("--", *PYTHON, DRIVER, 0.3)
    analysis = Analysis()
    assert analysis.function("load_customer")["acc"] > 0.1 * analysis.function("serve")["acc"]


def test_times_of_a_command_are_those_that_it_measures():
    """With few probes, since its own clock would include their cost."""
    spent = json.loads(fprofbpf(*FEW_PROBES, "--", *PYTHON, DRIVER, 1.5).stdout)
    analysis = Analysis()
    whole = sum(analysis.function(name)["acc"] for name in spent)
    for name, seconds in spent.items():
        share = analysis.function(name)["acc"] / whole
        assert share == pytest.approx(seconds / sum(spent.values()), abs=0.1), name


def test_generators_coroutines_callbacks_and_recursion_are_in_order():
    analysis = launch("constructs")
    ours = {row["name"] for row in analysis.functions if row["object"] == str(CASES)}
    spinning = [stack for stack in stacks() if "spin" in stack and "truncated_stack" not in stack]
    assert {" ".join(name for name in stack if name in ours) for stack in spinning} == {
        f"<module> constructs {path} spin"
        for path in (
            "consume relay produce", "handler fetch", "sort_items by_weight",
            "call_through_c compare", "Größe.计算", "recurse descend",
        )
    }
    assert callers(analysis, "fetch") - {"truncated_stack"} <= {"handler", LOOP}
    assert callers(analysis, "compare") - {"truncated_stack"} == {LOOP}
    assert all(
        stack.index("call_through_c") < stack.index("ffi_call") < stack.index("compare")
        for stack in spinning
        if "compare" in stack
    )
    assert analysis.function("recurse")["acc"] > 50


def test_code_in_the_place_of_freed_code_has_its_own_name():
    analysis = launch("generated")
    assert callers(analysis, "spin") >= {f"made_{number}" for number in range(10)}


def test_stack_that_is_too_deep_keeps_its_inner_frames():
    analysis = launch("too_deep")
    assert callers(analysis, "spin") == {"ping"}
    assert all("truncated_stack" in stack for stack in stacks() if "spin" in stack)
    assert analysis.capture["unrooted_samples"] > 20


def test_threads_with_and_without_the_gil():
    analysis = attach("threads")
    whole = analysis.capture["duration_ms"]
    # These two began to wait before the capture.
    assert waits_of(analysis, "block") == {"lock": pytest.approx(whole, rel=0.1)}
    assert waits_of(analysis, "doze") == {"sleep": pytest.approx(whole, rel=0.1)}
    assert waits_of(analysis, "contend")["gil"] > 0.5 * whole
    assert analysis.function("contend")["acc"] == pytest.approx(2 * whole, rel=0.25)
    deflating = [stack for stack in stacks() if "deflate" in stack]
    assert deflating and all("compress" in stack and "contend" not in stack for stack in deflating)


def test_traced_function_has_the_python_caller_of_each_call():
    analysis = launch("checksums", ("--only", "PyObject_Vectorcall", "--exact"))
    assert analysis.marked_count("checksum_often", "PyObject_Vectorcall") == (300, "exact")
    assert analysis.marked_count("checksum_seldom", "PyObject_Vectorcall") == (100, "exact")


def test_deep_callers_leave_half_of_the_ring_to_the_calls_themselves():
    """The frames of these calls are more than the ring can hold."""
    options = ("--only", "PyObject_Vectorcall", "--exact")
    with started(*PYTHON, CASES, "checksums_on_demand", **PIPES) as python:
        assert python.stdout.readline() == "ready\n"
        with capturing("--pid", python.pid, *options) as capture, held(capture.pid):
            print(2000, file=python.stdin, flush=True)
            assert python.stdout.readline() == "done\n"
    analysis = Analysis()
    assert analysis.capture["lost_events"] == 0
    count, mark = analysis.marked_count("PyObject_Vectorcall")
    assert count >= 2000 and mark == "exact"
    count, mark = analysis.marked_count("checksum_often", "PyObject_Vectorcall")
    assert 0 < count < 2000 and mark != "exact"
    assert analysis.edge("truncated_stack", "PyObject_Vectorcall")["cnt"] >= 2000 - count


def test_walks_for_waits_are_not_taken_from_own_time():
    seconds = float(fprofbpf(*FEW_PROBES, "--", *PYTHON, CASES, "deep_naps").stdout)
    assert sum(row["own"] for row in Analysis().functions) > 0.7 * 1000 * seconds


def test_counted_calls_are_not_given_to_the_wrong_caller():
    analysis = attach("checksums_for_ever")
    hot = [
        edge for edge in analysis.edges
        if edge["caller"] == "checksum_often" and edge["callee"] != "suspend" and edge["acc"] > 50
    ]
    assert hot and all(edge["count"] != "exact" for edge in hot)
    assert not any(edge["cnt"] > 1000 for edge in analysis.edges if edge["caller"] == LOOP)


def test_corrupt_frames_cost_only_the_outer_ones():
    analysis = launch("corrupt")
    assert analysis.edge("spin_with", "spin")["acc"] > 300
    corrupted = [stack for stack in stacks() if {"spin_with", "spin"} <= set(stack)]
    assert corrupted and all("truncated_stack" in stack for stack in corrupted)
    assert analysis.function("spin")["acc"] > analysis.edge("spin_with", "spin")["acc"] + 50


def test_children_that_end_at_once_keep_their_names():
    analysis = launch("forks")
    assert analysis.edge("last_words", "spin")["acc"] > 100
    assert waits_of(analysis, "doze")["sleep"] > 300


def test_program_that_embeds_libpython():
    python = compile_c("tests/targets/python.c", "-no-pie", "-fno-pie", f"-l{LIBPYTHON}")
    assert "made_9" in callers(launch("generated", python=(python, "-IS")), "spin")


def test_unknown_version_gets_native_frames_and_a_note():
    python = pathlib.Path(shutil.copy("/usr/bin/python3", "future")).resolve()
    symbols = [line.split() for line in run("nm", "-D", python).stdout.splitlines()]
    [address] = [int(words[0], 16) for words in symbols if words[-1] == "Py_Version"]
    with open(python, "r+b") as file:
        file.seek(address - 0x400000)
        assert struct.unpack("I", file.read(4))[0] >> 16 == sys.hexversion >> 16
        file.seek(-2, os.SEEK_CUR)
        file.write(bytes([99]))
    with running_ready(python, "-IS", CASES, "threads") as pid:
        fprofbpf("--pid", pid, "--duration", 1)
    analysis = Analysis()
    assert any("future is not a release of CPython" in note for note in analysis.json["notes"])
    assert analysis.function(LOOP)["acc"] > 100
    assert not any(row["name"] == "spin" for row in analysis.functions)
