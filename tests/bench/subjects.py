"""The real loads of the budget's benchmarks, behind one interface."""

import contextlib
import functools
import os
import pathlib
import signal
import socket
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from typing import Any, Callable, Iterator

from live import running_redis, started
from loads import AWKWARD, Gauge, calls_per_round, running_forks, running_load
from servers import running_nginx, running_postgres
from support import ROOT, Analysis, fprofbpf

LOADS = (
    "sqlite redis lua python phases pool postgres4 postgres50 nginx wide forks threads"
).split()
HELD_OUT = ("libxml2", "freetype")
# With those that only the benchmarks of counts run.
ALL_LOADS = [*LOADS, "containers", "insides", *AWKWARD, *HELD_OUT]
ASKED = os.environ.get("LOADS", "").split() or ALL_LOADS
CHOSEN = [name for name in ASKED if name in LOADS]
PYTHON_DRIVER = ROOT / "tests" / "targets" / "python_driver.py"
PIPELINE = 16
MAX_ARMING_S = 300  # a small budget paces it


def chosen(*names: str) -> list[str]:
    return [name for name in names if name in ASKED]


def name_of(row: Any) -> str:
    """Functions in libraries are told apart from the program's, such as jemalloc's malloc."""
    return str(f"{row['object']}:{row['name']}" if ".so" in row["object"] else row["name"])


@dataclass
class Subject:
    load: Any  # as loads.Load
    calls_per_round: Callable[[], list[dict[str, float]]]  # for each gauge


class RedisLoad:
    """A round is a command. One client with a fixed pipeline makes every batch alike."""

    def __init__(self, pid: int, path: str, client: Any) -> None:
        self.client = client
        self.pid = pid
        self.lock = threading.Lock()
        self.connection = socket.socket(socket.AF_UNIX)
        self.connection.connect(path)

    def rounds(self) -> list[int]:
        reply = b""
        with self.lock:
            self.connection.sendall(b"info stats\r\n")
            while not reply.endswith(b"\r\n\r\n"):
                reply += self.connection.recv(65536)
        return [int(reply.split(b"total_commands_processed:")[1].split()[0])]

    def gauges(self) -> list[Gauge]:
        cpu_ns = int(pathlib.Path(f"/proc/{self.pid}/schedstat").read_text().split()[0])
        return [Gauge(self.rounds()[0], cpu_ns, 0)]

    def calls_per_command(self) -> list[dict[str, float]]:
        """From exact counts. What is called with the client paused goes by the clock instead."""
        busy = self.count_exactly()
        self.client.send_signal(signal.SIGSTOP)
        idle = self.count_exactly()
        self.client.send_signal(signal.SIGCONT)
        by_commands = {name for name, count in busy.items() if count > 50 * idle.get(name, 1)}
        return [{name: busy[name] / busy["setCommand"] for name in by_commands}]

    def count_exactly(self) -> dict[str, int]:
        fprofbpf("--exact", "--mode", "cprof", "--pid", self.pid, "--duration", 4)
        return {name_of(row): row["cnt"] for row in Analysis().functions if row["cnt"]}


def redis_client(redis: Any, commands: int) -> tuple[object, ...]:
    options = ("-t", "set", "-r", 10000, "-c", 1, "-P", PIPELINE, "-n", commands, "-q")
    return "redis-benchmark", "-s", redis.socket, *options


@contextlib.contextmanager
def redis_subject() -> Iterator[Subject]:
    with running_redis() as redis:
        with started(*redis_client(redis, 2 * 10**9), stdout=subprocess.DEVNULL) as client:
            load = RedisLoad(redis.pid, str(redis.socket), client)
            time.sleep(1)
            yield Subject(load, load.calls_per_command)


@functools.cache
def truth_of(kind: str) -> Any:
    with contextlib.chdir(tempfile.mkdtemp(dir=".")):
        return calls_per_round(kind)


@contextlib.contextmanager
def driver_subject(name: str) -> Iterator[Subject]:
    kinds = {"phases": ["sqlite", "lua"] * 2, "pool": ["lua"] * 8}.get(name, [name])
    with running_load(name) as load:
        time.sleep(0.5)
        yield Subject(load, lambda: [truth_of(kind) for kind in kinds])


@contextlib.contextmanager
def python_subject() -> Iterator[Subject]:
    """Its calls are not known, so it serves only to measure costs."""
    with running_load("python", PYTHON_DRIVER, program="/usr/bin/python3") as load:
        time.sleep(0.5)
        yield Subject(load, list)


def subject(name: str) -> contextlib.AbstractContextManager[Subject]:
    if name == "python":
        return python_subject()
    return redis_subject() if name == "redis" else driver_subject(name)


class ServerLoad:
    """A round is a request."""

    def __init__(self, pid: int, client: Any) -> None:
        self.pid = pid
        self.client = client

    def rounds(self) -> list[int]:
        return [self.client.requests()]

    def take_longest_ms(self) -> float:
        return float(self.client.take_longest_ms())


@contextlib.contextmanager
def busy(name: str) -> Iterator[Any]:
    """Any of LOADS, with its pid and its rounds(). A server's pid is its master's."""
    if name == "nginx":
        with running_nginx() as server, server.under_load() as client:
            yield ServerLoad(server.pid, client)
    elif name.startswith("postgres"):
        clients = int(name.removeprefix("postgres"))
        with running_postgres() as server, server.under_load(clients) as client:
            yield ServerLoad(server.pid, client)
    elif name == "forks":
        with running_forks() as load:
            yield load
    else:
        with subject(name) as running:
            yield running.load
