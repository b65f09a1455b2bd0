"""A very large program, very many threads, and a very deep stack."""

import subprocess
import time
from typing import Iterator

from figures import Figure, usage_of
from live import capturing, started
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


def threads_and_depth() -> Iterator[Figure]:
    program = compile_c("tests/targets/scale.c", "-pthread")
    cases = (("live", 1000, "leaf"), ("short", 100_000, "leaf"), ("deep", 100_000, "descend"))
    for kind, count, function in cases:
        usage = usage_of(FPROFBPF, "--exact", "--", program, kind, count)
        missed = [abs(count - Analysis().function(function)["cnt"])]
        yield Figure(f"{kind} {count:,}: memory", [usage.megabytes], "MB", at_most=MEGABYTES)
        yield Figure(f"{kind} {count:,}: time", [usage.seconds], "s")
        yield Figure(f"{kind} {count:,}: calls missed", missed, "", at_most=0)


BENCHMARKS = [large_program, threads_and_depth]
