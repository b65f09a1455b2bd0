"""A very large program, very many threads, and a very deep stack."""

import subprocess
import time
from typing import Iterator

from figures import Figure, usage_of
from live import capturing, code_of, only_child, running_redis, started, wait_until
from support import FPROFBPF, Analysis, compile_c, fprofbpf

MEGABYTES = 300


def large_program() -> Iterator[Figure]:
    script = "console.log('ready'); setTimeout(() => {}, 600000)"
    with started("node", "-e", script, stdout=subprocess.PIPE) as node:
        node.stdout.readline()
        listing = fprofbpf("list", "--pid", node.pid).stdout
        count = sum(line.startswith("0x") for line in listing.splitlines())
        for name, options in (("by default", ()), ("with --exact", ("--exact",))):
            attached, detached = [], []
            for _ in range(3):
                start = time.monotonic()
                with capturing(*options, "--pid", node.pid):
                    attached.append(time.monotonic() - start)
                    start = time.monotonic()
                detached.append(time.monotonic() - start)
            memory = [usage_of(FPROFBPF, *options, "--pid", node.pid, "-d", 1).megabytes]
            name = f"node, {count:,} functions, {name}"
            yield Figure(f"{name}: attached", attached, "s", at_most=None if options else 3)
            yield Figure(f"{name}: detached", detached, "s")
            yield Figure(f"{name}: memory", memory, "MB", at_most=MEGABYTES)


def large_busy_program() -> Iterator[Figure]:
    script = "console.log('ready'); for (;;) JSON.parse(JSON.stringify(process.versions))"
    attached = []
    with started("node", "-e", script, stdout=subprocess.PIPE) as node:
        node.stdout.readline()
        for _ in range(3):
            start = time.monotonic()
            with capturing("--pid", node.pid):
                attached.append(time.monotonic() - start)
        memory = [usage_of(FPROFBPF, "--pid", node.pid, "-d", 10).megabytes]
    yield Figure("busy node: attached", attached, "s", at_most=3)
    yield Figure("busy node: memory", memory, "MB", at_most=MEGABYTES)


def threads_and_depth() -> Iterator[Figure]:
    program = compile_c("tests/targets/scale.c", "-pthread")
    cases = (("live", 1000, "leaf"), ("short", 100_000, "leaf"), ("deep", 100_000, "descend"))
    for kind, count, function in cases:
        usage = usage_of(FPROFBPF, "--exact", "--", program, kind, count)
        missed = [abs(count - Analysis().function(function)["cnt"])]
        yield Figure(f"{kind} {count:,}: memory", [usage.megabytes], "MB", at_most=MEGABYTES)
        yield Figure(f"{kind} {count:,}: time", [usage.seconds], "s")
        yield Figure(f"{kind} {count:,}: calls missed", missed, "", at_most=0)


def time_until_clean(child: int, code: bytes) -> float:
    start = time.monotonic()
    wait_until(lambda: code_of(child) == code, "the child to be cleaned", 0.002)
    return 1000 * (time.monotonic() - start)


def stray_child() -> Iterator[Figure]:
    small, large = [], []
    family = compile_c("tests/targets/family.c", "-D_GNU_SOURCE", "-pthread")
    for _ in range(3):
        with started(family, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
            print("nothing", file=parent.stdin, flush=True)
            parent.stdout.readline()
            code = code_of(parent.pid)
            with capturing("--no-children", "--pid", parent.pid):
                print("linger 0", file=parent.stdin, flush=True)
                small.append(time_until_clean(int(parent.stdout.readline()), code))
        with running_redis() as redis:
            redis.ask("mset", "a", 1, "b", 2)
            redis.ask("config", "set", "rdb-key-save-delay", 2_000_000)
            code = code_of(redis.pid)
            with capturing("--no-children", "--pid", redis.pid):
                redis.ask("bgsave")
                large.append(time_until_clean(only_child(redis.pid), code))
            redis.ask("shutdown", "nosave")
    yield Figure("a child that is not followed is clean: small program", small, "ms", at_most=100)
    yield Figure("a child that is not followed is clean: redis", large, "ms", at_most=100)


BENCHMARKS = [large_program, large_busy_program, threads_and_depth, stray_child]
