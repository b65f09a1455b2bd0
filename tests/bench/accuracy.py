"""How right the stacks and times of a capture within the budget are."""

import collections
import os
import re
from typing import Any, Iterator

from figures import Figure
from subjects import Subject, chosen, subject
from support import FPROFBPF, Analysis, run
from tools import file_of

LOADS = ("sqlite", "redis", "lua", "phases", "pool")


def bucket(program: str, object_name: str, function: str) -> str:
    """perf names the insides of libc, and fprofbpf the way in. Neither names stripped code."""
    if "vdso" in object_name:
        return "vdso"
    named = object_name == program and not function.startswith(("0x", "[unknown]"))
    return re.sub(r"\.cold$|#\d+$", "", function) if named else object_name


def perf_shares(pid: int, program: str) -> dict[str, float]:
    record = ("perf", "record", "-qN", "-e", "cpu-clock", "-g", "--user-callchains", "-p", pid)
    run(*record, "-o", "perf.data", "--", "sleep", 10)
    script = run("perf", "script", "-i", "perf.data", "-F", "ip,sym,dso", "--max-stack", 1).stdout
    samples: collections.Counter[str] = collections.Counter()
    for function, path in re.findall(r"^\s*[0-9a-f]+ (.*) \((.*)\)$", script, re.MULTILINE):
        samples[bucket(program, os.path.basename(path), function)] += 1
    return {name: count / samples.total() for name, count in samples.items()}


def overlap(a: dict[str, float], b: dict[str, float]) -> float:
    return 100 * sum(min(share, b.get(name, 0)) for name, share in a.items())


def own_against_perf(name: str, pid: int, analysis: Any) -> Iterator[Figure]:
    program = os.path.basename(os.readlink(f"/proc/{pid}/exe"))
    own: dict[str, float] = collections.defaultdict(float)
    for row in analysis.functions:
        share = row["own"] / analysis.json["totals"]["own"]
        own[bucket(program, file_of(row["object"]), row["name"])] += share
    first, second = perf_shares(pid, program), perf_shares(pid, program)
    mine = (overlap(own, first) + overlap(own, second)) / 2
    yield Figure(f"{name}: overlap of two perf runs", [overlap(first, second)], "%")
    below = [overlap(first, second) - mine]
    yield Figure(f"{name}: OWN's overlap with perf, below that", below, "points", at_most=5)


def accuracy_of(name: str, running: Subject) -> Iterator[Figure]:
    # perf knows a collector by its own functions.
    run(FPROFBPF, "--no-gc", "--pid", running.load.pid, "--duration", 30, timeout=120)
    analysis = Analysis()
    rooted = 100 - 100 * analysis.capture["unrooted_samples"] / analysis.capture["samples"]
    yield Figure(f"{name}: stacks unwound to the root", [rooted], "%", at_least=99)
    yield from own_against_perf(name, running.load.pid, analysis)


def accuracy() -> Iterator[Figure]:
    for name in chosen(*LOADS):
        with subject(name) as running:
            yield from accuracy_of(name, running)


BENCHMARKS = [accuracy]
