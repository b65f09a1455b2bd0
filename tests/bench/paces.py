"""The time that a load takes for a round, with the machine's changes of pace cancelled.

That pace drifts by 10% and more within seconds. So the load is kept to one core, and its time is
divided by that of unprofiled work on the same core in the same interval. There are three kinds.

A load that only computes has a twin: a second copy, built to a file of its own. Time for which
the load is blocked goes to the twin, and so counts double.

Such a twin would hide much of what a switch costs, since the kernel bills its hooks to the task
that comes next. So a server with workers takes turns with its twin: each one's client is stopped
while the other's runs. That misses what a change of breakpoints would cost in the twin's turn.

Redis and the loads that start processes or threads have a yardstick: a process that does a third
of a millisecond of fixed work every 10 ms, and times only that work. It cannot serve for 50
backends, whose pace follows that of the shared cache.

None sees a cost that falls on the whole core alike, such as the bare interrupt of a clock.
"""

import contextlib
import itertools
import multiprocessing
import os
import signal
import sqlite3
import tempfile
import threading
import time
from dataclasses import dataclass
from typing import Any, Callable, Iterator, Optional

from census import descendants, read, tasks_of
from subjects import busy, subject

WITH_TWIN = ("sqlite", "lua", "python", "phases", "pool", "wide")
IN_TURNS = ("postgres4", "postgres50", "nginx")
TURN_S = 0.04
INTERVAL_S = 3
WARM_UP_S = 1
YARDSTICK_ROWS = 20_000


@dataclass
class Pace:
    """Of a round, in units that mean something only beside another pace of the same load."""

    time: float
    cpu: Optional[float] = None


# Starts an interval, and gives what ends it.
Stopwatch = Callable[[], Callable[[], Pace]]


@contextlib.contextmanager
def on_last_core() -> Iterator[None]:
    """What is started in the block stays there."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@contextlib.contextmanager
def twins(name: str, start: Callable[[str], Any] = subject) -> Iterator[tuple[Any, Any]]:
    with contextlib.ExitStack() as stack:
        loads = []
        with on_last_core():
            for folder in ("twin", "load"):
                stack.enter_context(contextlib.chdir(tempfile.mkdtemp(dir=".", prefix=folder)))
                loads.append(stack.enter_context(start(name)))
        yield loads[1], loads[0]


def start_against_twin(load: Any, twin: Any) -> Callable[[], Pace]:
    before, twin_before = load.gauges(), twin.gauges()

    def stop() -> Pace:
        took = expected = 0.0
        for a, b, twin_a, twin_b in zip(before, load.gauges(), twin_before, twin.gauges()):
            if twin_rounds := twin_b.rounds - twin_a.rounds:
                took += b.busy_ns - a.busy_ns
                expected += (b.rounds - a.rounds) * (twin_b.busy_ns - twin_a.busy_ns) / twin_rounds
        return Pace(took / expected)

    return stop


def relative_pace(load: Any, twin: Any) -> float:
    stop = start_against_twin(load, twin)
    time.sleep(INTERVAL_S)
    return stop().time


@contextlib.contextmanager
def taking_turns(servers: tuple[Any, Any]) -> Iterator[list[float]]:
    """The seconds that each server has had so far."""
    seconds = [0.0, 0.0]
    over = threading.Event()
    clients = [server.client.pid for server in servers]

    def alternate() -> None:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
        turn = 0
        while not over.is_set():
            os.kill(clients[1 - turn], signal.SIGSTOP)
            os.kill(clients[turn], signal.SIGCONT)
            start = time.monotonic()
            over.wait(TURN_S)
            seconds[turn] += time.monotonic() - start
            turn = 1 - turn
        os.kill(clients[turn], signal.SIGCONT)

    thread = threading.Thread(target=alternate)
    thread.start()
    try:
        yield seconds
    finally:
        over.set()
        thread.join()


def start_in_turns(servers: tuple[Any, Any], seconds: list[float]) -> Callable[[], Pace]:
    def reading() -> list[float]:
        return [*(sum(server.rounds()) for server in servers), *seconds]

    before = reading()

    def stop() -> Pace:
        rounds, twin_rounds, took, twin_took = (b - a for a, b in zip(before, reading()))
        return Pace(took / max(rounds, 1) * twin_rounds / twin_took)

    return stop


def be_yardstick(totals: Any, parent: int) -> None:
    """It parses, looks up and calls the kernel, so that what slows a server slows it alike."""
    database = sqlite3.connect(":memory:", cached_statements=0)
    database.execute("create table t (key integer primary key, value)")
    rows = ((key, str(key) * 9) for key in range(YARDSTICK_ROWS))
    database.executemany("insert into t values (?, ?)", rows)
    keys = (step * 7919 % YARDSTICK_ROWS for step in itertools.count())
    while os.getppid() == parent:
        time.sleep(0.01)
        start_ns = time.thread_time_ns()
        for key in itertools.islice(keys, 15):
            database.execute(f"select value from t where key = {key}").fetchall()
            os.stat("/usr/bin/env")
        took_ns = time.thread_time_ns() - start_ns
        with totals.get_lock():
            totals[0] += 1
            totals[1] += took_ns


@contextlib.contextmanager
def running_yardstick() -> Iterator[Any]:
    """Its rounds so far, and their CPU time."""
    totals = multiprocessing.Array("q", 2)
    process = multiprocessing.Process(target=be_yardstick, args=(totals, os.getpid()))
    process.start()
    try:
        yield totals
    finally:
        process.kill()
        process.join()


def cpu_ns(pid: int) -> int:
    """With that of its descendants, the ended ones too."""
    living = sum(int(n) for task in tasks_of(pid) for n in read(f"{task}/schedstat").split()[:1])
    stats = (read(f"/proc/{process}/stat") for process in (pid, *descendants(pid)))
    ended_ticks = sum(int(n) for stat in stats for n in stat.rpartition(b") ")[2].split()[13:15])
    return living + ended_ticks * 10**9 // os.sysconf("SC_CLK_TCK")


def start_against_yardstick(load: Any, yardstick: Any) -> Callable[[], Pace]:
    pids = [load.pid, load.client.pid] if hasattr(load, "client") else [load.pid]

    def reading() -> list[int]:
        return [sum(load.rounds()), time.monotonic_ns(), *yardstick[:], sum(map(cpu_ns, pids))]

    before = reading()

    def stop() -> Pace:
        rounds, wall_ns, yards, yards_ns, used_ns = (b - a for a, b in zip(before, reading()))
        expected = max(rounds, 1) * yards_ns / yards
        return Pace((wall_ns - yards_ns) / expected, used_ns / expected)

    return stop


@contextlib.contextmanager
def paced(name: str) -> Iterator[tuple[int, Stopwatch]]:
    """The pid of a busy load, and its stopwatch."""
    if name in WITH_TWIN:
        with twins(name) as (profiled, twin):
            yield profiled.load.pid, lambda: start_against_twin(profiled.load, twin.load)
        return
    if name in IN_TURNS:
        with twins(name, busy) as servers, taking_turns(servers) as seconds:
            time.sleep(WARM_UP_S)
            yield servers[0].pid, lambda: start_in_turns(servers, seconds)
        return
    with contextlib.ExitStack() as stack:
        with on_last_core():
            yardstick = stack.enter_context(running_yardstick())
            load = stack.enter_context(busy(name))
        time.sleep(WARM_UP_S)
        yield load.pid, lambda: start_against_yardstick(load, yardstick)
