"""What a capture within the budget costs a busy program, and how right it is."""

import collections
import contextlib
import os
import re
import statistics
import tempfile
import time
from typing import Any, Callable, Iterator

from figures import Figure, usage_of
from live import capturing, running_redis
from loads import History, running_load
from subjects import MAX_ARMING_S, Subject, name_of, subject, true_calls
from support import FPROFBPF, Analysis, run

LOADS = os.environ.get("LOADS", "sqlite redis lua phases pool").split()
ALTERNATIONS = 3
INTERVAL_S = 3
UNPROFILED_INTERVALS = 3
# Without a twin, only many intervals tell a few percent from the machine's changes of pace.
LONE_INTERVAL_S = 8
LONE_ALTERNATIONS = {"--duration 60": 15, "--budget 1": 3}
TOP = 100
# The goal, and the intervals that are measured. A twin has half a core, so 60 s give it the CPU
# time of accuracy()'s 30.
SLOWDOWNS = {"--duration 60": (3, 19), "--budget 1": (1, 5)}
STALLS = {
    "attaching to SQLite and on": ("sqlite",),
    "a cold function turns hot": ("nested", "turning"),
    "attaching to two busy threads and on": ("phases",),
}


def relative_pace(load: Any, twin: Any) -> float:
    """The time that a round takes the load in one interval, over what it takes its twin."""
    before, twin_before = load.gauges(), twin.gauges()
    time.sleep(INTERVAL_S)
    took = expected = 0.0
    for a, b, twin_a, twin_b in zip(before, load.gauges(), twin_before, twin.gauges()):
        rounds, twin_rounds = b.rounds - a.rounds, twin_b.rounds - twin_a.rounds
        if min(rounds, twin_rounds) > max(rounds, twin_rounds) / 2:
            took += b.busy_ns - a.busy_ns
            expected += rounds * (twin_b.busy_ns - twin_a.busy_ns) / twin_rounds
    return took / expected


def slowdowns(
    load: Any, twin: Any, intervals: int, *options: object
) -> Iterator[tuple[list[float], float]]:
    """For each capture, the slowdown in each interval and the overhead that it states."""

    def paces(count: int) -> list[float]:
        return [relative_pace(load, twin) for _ in range(count)]

    before = paces(UNPROFILED_INTERVALS)
    for _ in range(ALTERNATIONS):
        with capturing("--pid", load.pid, *options, timeout=MAX_ARMING_S):
            profiled = paces(intervals)
        after = paces(UNPROFILED_INTERVALS)
        free = statistics.mean(before + after)
        yield [100 * (pace / free - 1) for pace in profiled], Analysis().capture["overhead_percent"]
        before = after


@contextlib.contextmanager
def twins(name: str) -> Iterator[tuple[Subject, Subject]]:
    """Two copies that share one core, so that the machine's changes of pace cancel out."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    with contextlib.ExitStack() as stack:
        loads = []
        for folder in ("twin", "load"):
            stack.enter_context(contextlib.chdir(tempfile.mkdtemp(dir=".", prefix=folder)))
            loads.append(stack.enter_context(subject(name)))
        os.sched_setaffinity(0, cores)
        yield loads[1], loads[0]


def cpu_of_a_round(load: Any) -> float:
    (before,) = load.gauges()
    time.sleep(LONE_INTERVAL_S)
    (after,) = load.gauges()
    return float((after.busy_ns - before.busy_ns) / (after.rounds - before.rounds))


def slowdown_of_redis() -> Iterator[Figure]:
    """It switches often, and a twin would hide what that costs, by paying some of it too."""
    with subject("redis") as running:
        load = running.load
        for pid in (load.pid, load.client.pid):
            os.sched_setaffinity(pid, {max(os.sched_getaffinity(0))})
        for options, (goal, _) in SLOWDOWNS.items():
            measured, stated = [], []
            before = cpu_of_a_round(load)
            for _ in range(LONE_ALTERNATIONS[options]):
                with capturing("--pid", load.pid, *options.split(), timeout=MAX_ARMING_S):
                    profiled = cpu_of_a_round(load)
                after = cpu_of_a_round(load)
                measured.append(100 * (2 * profiled / (before + after) - 1))
                stated.append(Analysis().capture["overhead_percent"])
                before = after
            yield Figure(f"redis: slowdown with {options}", measured, "%", goal)
            yield Figure("redis: the overhead that it states", stated, "%")


def slowdown() -> Iterator[Figure]:
    for name in LOADS:
        if name == "redis":
            yield from slowdown_of_redis()
            continue
        with twins(name) as (profiled, twin):
            for options, (goal, intervals) in SLOWDOWNS.items():
                runs = list(slowdowns(profiled.load, twin.load, intervals, *options.split()))
                whole = [statistics.mean(measured) for measured, _ in runs]
                first = [measured[0] for measured, _ in runs]
                yield Figure(f"{name}: slowdown with {options}", whole, "%", goal)
                yield Figure(f"{name}: in its first {INTERVAL_S} s", first, "%")
                yield Figure(f"{name}: the overhead that it states", [s for _, s in runs], "%")


def stalls() -> Iterator[Figure]:
    """A round takes microseconds, so the longest is the longest stall, the machine's own too."""
    for what, (name, *arguments) in STALLS.items():
        free, profiled = [], []
        for _ in range(5):
            with running_load(name, *arguments) as load:
                time.sleep(0.3)
                load.take_longest_ms()
                time.sleep(1)
                free.append(load.take_longest_ms())
                run(FPROFBPF, "--pid", load.pid, "--duration", 3)
                profiled.append(load.take_longest_ms())
        yield Figure(f"longest stall: {what}", profiled, "ms", at_most=20)
        yield Figure("longest stall: the same program unprofiled", free, "ms")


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
        own[bucket(program, row["object"], row["name"])] += share
    first, second = perf_shares(pid, program), perf_shares(pid, program)
    mine = (overlap(own, first) + overlap(own, second)) / 2
    yield Figure(f"{name}: overlap of two perf runs", [overlap(first, second)], "%")
    below = [overlap(first, second) - mine]
    yield Figure(f"{name}: OWN's overlap with perf, below that", below, "points", at_most=5)


def counts_against_truth(
    name: str, truth: collections.Counter[str], analysis: Any
) -> Iterator[Figure]:
    rows = {name_of(row): row for row in analysis.functions}
    missing = {"cnt": 0, "count": "none", "count_error": 0}
    top = [(count, rows.get(function, missing)) for function, count in truth.most_common(TOP)]

    def within(limit: Callable[[int, Any], float], pairs: list[tuple[int, Any]]) -> list[float]:
        hits = sum(abs(row["cnt"] - n) <= limit(n, row) for n, row in pairs)
        return [100 * hits / max(len(pairs), 1)]

    estimates = [
        (count, rows[function])
        for function, count in truth.items()
        if count and rows.get(function, missing)["count"] == "estimated"
    ]
    close = within(lambda n, _: n / 5, top)
    yield Figure(f"{name}: top 100 counts within 20%", close, "", at_least=80)
    yield Figure(f"{name}: top 100 counts within 10%", within(lambda n, _: n / 10, top), "")
    inside = within(lambda _, row: float(row["cnt"] * row["count_error"]), estimates)
    yield Figure(f"{name}: true count inside the stated interval", inside, "%", at_least=90)
    errors = [100 * row["count_error"] for _, row in top]
    yield Figure(f"{name}: stated error of the top 100", errors, "%")


def accuracy_of(name: str, running: Subject) -> Iterator[Figure]:
    with History(running.load) as history:
        # The oracles know a collector by its own functions.
        run(FPROFBPF, "--no-gc", "--pid", running.load.pid, "--duration", 30, timeout=120)
    analysis = Analysis()
    yield from counts_against_truth(name, true_calls(running, history, analysis.capture), analysis)
    rooted = 100 - 100 * analysis.capture["unrooted_samples"] / analysis.capture["samples"]
    yield Figure(f"{name}: stacks unwound to the root", [rooted], "%", at_least=99)
    yield from own_against_perf(name, running.load.pid, analysis)


def accuracy() -> Iterator[Figure]:
    for name in LOADS:
        with subject(name) as running:
            yield from accuracy_of(name, running)


def time_start_up(pid: int) -> float:
    start = time.monotonic()
    with capturing("--pid", pid):
        return time.monotonic() - start


def start_up() -> Iterator[Figure]:
    with running_redis() as redis:
        idle = [time_start_up(redis.pid) for _ in range(5)]
    yield Figure("idle redis: from the command to recording", idle, "s", at_most=0.5)
    with subject("redis") as running:
        busy = [time_start_up(running.load.pid) for _ in range(3)]
    yield Figure("busy redis: from the command to recording", busy, "s", at_most=0.5)


def footprint() -> Iterator[Figure]:
    with subject("redis") as running:
        usage = usage_of(FPROFBPF, "--pid", running.load.pid, "--duration", 60)
    share = [100 * usage.cpu_seconds / usage.seconds]
    yield Figure("60 s of busy redis: fprofbpf's CPU", share, "% of a core", at_most=10)
    yield Figure("60 s of busy redis: fprofbpf's memory", [usage.megabytes], "MB", at_most=150)
    yield Figure("60 s of busy redis: time besides the capture", [usage.seconds - 60], "s")
    with running_redis() as redis:
        usage = usage_of(FPROFBPF, "--pid", redis.pid, "--duration", 5)
    yield Figure("5 s of idle redis: time besides the capture", [usage.seconds - 5], "s")
    yield Figure("5 s of idle redis: samples", [Analysis().capture["samples"]], "", at_most=0)


BENCHMARKS = [slowdown, stalls, accuracy, start_up, footprint]
