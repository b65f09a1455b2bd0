"""The four real loads of the budget's benchmarks, behind one interface."""

import collections
import contextlib
import socket
import subprocess
import time
from dataclasses import dataclass
from typing import Any, Callable, Iterator

from live import running_redis, started
from loads import Gauge, History, calls_per_round, running_load
from support import Analysis, fprofbpf

PIPELINE = 16


@dataclass
class Subject:
    load: Any  # as loads.Load
    calls_per_round: Callable[[], list[dict[str, float]]]  # for each gauge


class RedisLoad:
    """A round is a command. One client with a fixed pipeline makes every batch alike."""

    def __init__(self, pid: int, path: str) -> None:
        self.pid = pid
        self.connection = socket.socket(socket.AF_UNIX)
        self.connection.connect(path)

    def rounds(self) -> list[int]:
        self.connection.sendall(b"info stats\r\n")
        reply = b""
        while not reply.endswith(b"\r\n\r\n"):
            reply += self.connection.recv(65536)
        return [int(reply.split(b"total_commands_processed:")[1].split()[0])]

    def gauges(self) -> list[Gauge]:
        return [Gauge(self.rounds()[0], time.monotonic_ns(), 0)]

    def calls_per_command(self) -> list[dict[str, float]]:
        """From an exact count, which the tests hold to Callgrind's."""
        fprofbpf("--exact", "--mode", "cprof", "--pid", self.pid, "--duration", 8)
        calls = {row["name"]: row["cnt"] for row in Analysis().functions}
        return [{name: count / calls["setCommand"] for name, count in calls.items()}]


@contextlib.contextmanager
def redis_subject() -> Iterator[Subject]:
    with running_redis() as redis:
        options = ("-t", "set", "-r", 10000, "-c", 1, "-P", PIPELINE, "-n", 2 * 10**9, "-q")
        with started("redis-benchmark", "-s", redis.socket, *options, stdout=subprocess.DEVNULL):
            load = RedisLoad(redis.pid, str(redis.socket))
            time.sleep(1)
            yield Subject(load, load.calls_per_command)


@contextlib.contextmanager
def driver_subject(name: str) -> Iterator[Subject]:
    kinds = ["sqlite", "lua"] * 2 if name == "phases" else [name]
    truth = {kind: calls_per_round(kind) for kind in set(kinds)}
    with running_load(name) as load:
        time.sleep(0.5)
        yield Subject(load, lambda: [truth[kind] for kind in kinds])


def subject(name: str) -> contextlib.AbstractContextManager[Subject]:
    return redis_subject() if name == "redis" else driver_subject(name)


def true_calls(subject: Subject, history: History, capture: Any) -> collections.Counter[str]:
    calls: collections.Counter[str] = collections.Counter()
    for rounds, per_round in zip(history.during(capture), subject.calls_per_round()):
        for function, count in per_round.items():
            calls[function] += round(rounds * count)
    return calls
