"""Captures of every kind, one after another, on a redis-server whose replies are all checked."""

import itertools
import json
import os
import pathlib
import random
import socket
import statistics
import threading
import time
from typing import Iterator

from figures import Figure, usage_of
from live import code_of, running_redis
from support import FPROFBPF, Analysis, run

SOAK_S = int(os.environ.get("SOAK_S", 1800))
KINDS = ["-d 10", "-d 10 --budget 1", "-d 3 --exact", "-d 10 --mode cprof", "-d 5 --func call"]
KEYS = 1000
BATCH = 50


class Client(threading.Thread):
    """Keeps a model of the server's data, and compares every reply with it."""

    def __init__(self, path: str) -> None:
        super().__init__(daemon=True)
        self.connection = socket.socket(socket.AF_UNIX)
        self.connection.connect(path)
        self.replies = self.connection.makefile("rb")
        self.random = random.Random(1)
        self.numbers = [0] * KEYS
        self.texts = [b""] * KEYS
        self.checked = self.wrong = 0
        self.over = threading.Event()

    def next_exchange(self) -> tuple[bytes, bytes]:
        key, amount = self.random.randrange(KEYS), self.random.randrange(1, 10**6)
        if amount % 3 == 0:
            self.numbers[key] += amount
            return b"incrby n%d %d\r\n" % (key, amount), b":%d\r\n" % self.numbers[key]
        if amount % 3 == 1 or not self.texts[key]:
            self.texts[key] = b"%d" % amount * (1 + amount % 20)
            return b"set t%d %s\r\n" % (key, self.texts[key]), b"+OK\r\n"
        return b"get t%d\r\n" % key, b"$%d\r\n%s\r\n" % (len(self.texts[key]), self.texts[key])

    def run(self) -> None:
        while not self.over.is_set() and not self.wrong:
            requests, replies = zip(*(self.next_exchange() for _ in range(BATCH)))
            self.connection.sendall(b"".join(requests))
            expected = b"".join(replies)
            self.wrong += self.replies.read(len(expected)) != expected
            self.checked += BATCH


def kernel_objects() -> set[tuple[str, int]]:
    return {
        (kind, item["id"])
        for kind in ("prog", "map", "link")
        for item in json.loads(run("/usr/sbin/bpftool", "--json", kind, "show").stdout)
    }


def soak() -> Iterator[Figure]:
    megabytes: dict[str, list[float]] = {kind: [] for kind in KINDS}
    lost = 0
    with running_redis() as redis:
        client = Client(str(redis.socket))
        code, objects = code_of(redis.pid), kernel_objects()
        client.start()
        end = time.monotonic() + SOAK_S
        for kind in itertools.takewhile(lambda _: time.monotonic() < end, itertools.cycle(KINDS)):
            megabytes[kind].append(usage_of(FPROFBPF, "--pid", redis.pid, *kind.split()).megabytes)
            lost += Analysis().capture["lost_events"]
        failures = client.wrong + (not client.is_alive())
        client.over.set()
        client.join()
        changed = sum(a != b for a, b in zip(code, code_of(redis.pid)))
        time.sleep(2)  # the kernel frees programs after a grace period
        left = len(kernel_objects() - objects)
        events = pathlib.Path("/sys/kernel/tracing/uprobe_events")
        left += events.exists() and "fprofbpf" in events.read_text()
    growth = [
        statistics.median(sizes[len(sizes) // 2:]) - statistics.median(sizes[: len(sizes) // 2])
        for sizes in megabytes.values() if len(sizes) > 1
    ]
    yield Figure(f"soak of {SOAK_S} s: captures", [sum(map(len, megabytes.values()))], "")
    yield Figure("soak: replies checked", [client.checked / 1e6], "million")
    yield Figure("soak: wrong or missing replies", [failures], "", at_most=0)
    yield Figure("soak: events lost", [lost], "")
    yield Figure("soak: growth of fprofbpf's memory", [max(growth)], "MB", at_most=5)
    yield Figure("soak: bytes of redis's code left changed", [changed], "", at_most=0)
    yield Figure("soak: programs, maps, links and events left", [left], "", at_most=0)


BENCHMARKS = [soak]
