"""The cost of tracing every call, and of the files that it makes."""

import os
import pathlib
import subprocess
import time
from typing import Any, Iterator

from figures import Figure, usage_of
from live import capturing, running_servant, started
from loads import build_driver
from support import BUILD, FPROFBPF, Analysis, compile_c, fprofbpf, run

PROGRAMS = BUILD / "tests" / "bench"
FUNCTIONS = 10_000
SYNTHETIC_EVENTS = 30_000_000


def attach() -> Iterator[Figure]:
    bodies = (
        f"int f{i}(int x) {{ if (x > {i}) return f{max(i - 1, 0)}(x - 1) * 3; return x + {i}; }}\n"
        for i in range(FUNCTIONS)
    )
    source = pathlib.Path("many.c").resolve()
    source.write_text("#include <unistd.h>\n" + "".join(bodies) + "int main(void) { pause(); }\n")
    attached, detached = [], []
    with started(compile_c(source, "-O1", "-g0", "-fno-inline")) as target:
        for _ in range(5):
            start = time.monotonic()
            with capturing("--exact", "--pid", target.pid):
                attached.append(time.monotonic() - start)
                start = time.monotonic()
            detached.append(time.monotonic() - start)
    yield Figure("10,000 functions: from the command to recording", attached, "s", at_most=2)
    yield Figure("10,000 functions: from Ctrl-C to the end", detached, "s", at_most=1)


def time_calls(caller: Any) -> float:
    print(200_000, file=caller.stdin, flush=True)
    return float(caller.stdout.readline())


def call_cost() -> Iterator[Figure]:
    program = PROGRAMS / "caller"
    listing = run("objdump", "--file-offsets", "--disassemble=callee", program).stdout
    offset = listing.split("<callee> (File Offset: ")[1].split(")")[0]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    bare, traced, by_sites = [], [], []
    with started(program, **pipes) as caller:
        for _ in range(7):
            with started(PROGRAMS / "bare_probes", caller.pid, offset, **pipes) as probes:
                assert probes.stdout.readline() == "armed\n"
                bare.append(time_calls(caller))
            with capturing("--exact", "--pid", caller.pid):
                traced.append(time_calls(caller))
            with capturing("--exact", "--returns", "sites", "--pid", caller.pid):
                by_sites.append(time_calls(caller))
    yield Figure("a bare uprobe and uretprobe", bare, "ns")
    ratios = [mine / floor for mine, floor in zip(traced, bare)]
    yield Figure("a traced call, emulated entry, against that", ratios, "times", at_most=1.3)
    ratios = [mine / floor for mine, floor in zip(by_sites, bare)]
    yield Figure("the same with --returns sites", ratios, "times")


def flat_out() -> Iterator[Figure]:
    with running_servant() as servant:
        servant.tell("threads 100000000000")
        short = usage_of(FPROFBPF, "--exact", "--pid", servant.pid, "--duration", 3)
        long = usage_of(FPROFBPF, "--exact", "--pid", servant.pid, "--duration", 15)
    analysis = Analysis()
    calls = sum(function["cnt"] for function in analysis.functions)
    yield Figure("two threads flat out: calls a second", [calls / 15e3], "thousand")
    yield Figure("two threads flat out: lost", [analysis.capture["lost_events"]], "", at_most=0)
    yield Figure("memory of a 3 s capture", [short.megabytes], "MB")
    growth = [long.megabytes - short.megabytes]
    yield Figure("memory of a 15 s capture, above that", growth, "MB", at_most=1)


def files() -> Iterator[Figure]:
    driver = build_driver("sqlite")
    fprofbpf("trace", "--exact", "--", driver, 500)
    # A call and its return are two events, or one and a share of another in a tail chain.
    events = 2 * sum(function["cnt"] for function in Analysis("fprof.trace").functions)
    size = [os.path.getsize("fprof.trace") / events]
    yield Figure("a trace of SQLite, for each call or return", size, "bytes", at_most=6)

    run(PROGRAMS / "make_trace", SYNTHETIC_EVENTS, "fprof.trace")
    runs = [usage_of(FPROFBPF, "profile") for _ in range(3)]
    speeds = [SYNTHETIC_EVENTS / usage.seconds / 1e6 for usage in runs]
    yield Figure("profile: events a second", speeds, "million", at_least=10)
    yield Figure("profile: memory for 30 million events", [runs[0].megabytes], "MB")


BENCHMARKS = [attach, call_cost, flat_out, files]
