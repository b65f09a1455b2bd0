"""The profilers that are compared: those that attach, and those that must launch a program."""

import collections
import contextlib
import os
import pathlib
import re
import shutil
import signal
import time
from dataclasses import dataclass, field
from typing import Callable, Iterator, Optional

from census import descendants
from figures import PROGRAMS, metered
from live import wait_until
from subjects import MAX_ARMING_S
from support import FPROFBPF, Analysis, run

Table = dict[str, float]  # by function of the program


@dataclass
class Findings:
    counts: Optional[Table] = None
    own: Optional[Table] = None


@dataclass
class Cost:
    attach_s: Optional[float] = None
    detach_s: Optional[float] = None
    cpu_percent: Optional[float] = None
    megabytes: float = 0


@dataclass
class Attacher:
    name: str
    command: Callable[[int, list[str]], list[object]]  # from a pid and its most called functions
    output: str
    read: Callable[[str], Findings]  # from the program's name
    sign: str  # what its output has, in the file "messages", once it is running
    seconds: int = 15
    cost: Cost = field(default_factory=Cost)

    @contextlib.contextmanager
    def attached(self, pid: int, hottest: list[str]) -> Iterator[None]:
        command = self.command(pid, hottest)
        messages, start = pathlib.Path("messages"), time.monotonic()
        with open(messages, "w") as stream:
            with metered(*command, stdout=stream, stderr=stream) as running:
                tool = running.process
                wait_until(
                    lambda: self.sign in messages.read_text() or tool.poll() is not None,
                    self.name, pause=0.005, timeout=MAX_ARMING_S,
                )
                assert tool.returncode is None, messages.read_text()
                ready = time.monotonic()
                yield
                pathlib.Path("messages_at_stop").write_text(messages.read_text())
                stopped = time.monotonic()
                tool.send_signal(signal.SIGINT)
                usage = running.finish()
        end = time.monotonic()
        cpu_percent = 100 * usage.cpu_seconds / usage.seconds
        self.cost = Cost(ready - start, end - stopped, cpu_percent, usage.megabytes)


@dataclass
class Launcher:
    name: str
    command: list[object]
    output: str
    read: Callable[[str], Findings]


def owner(function: str) -> str:
    return re.sub(r"\.cold$|#\d+$|'\d+$", "", function)


def file_of(name: str) -> str:
    """fprofbpf calls a program by the link that started it, and redis-server is a link."""
    return os.path.basename(os.path.realpath(shutil.which(name) or name))


def read_profile(program: str) -> Findings:
    analysis = Analysis()
    counts: Table = collections.defaultdict(float)
    own: Table = collections.defaultdict(float)
    for row in analysis.functions:
        if file_of(row["object"]) == program:
            counts[owner(row["name"])] += row["cnt"]
            own[owner(row["name"])] += row["own"]
    return Findings(counts, None if analysis.capture["mode"] == "cprof" else own)


def read_perf(program: str) -> Findings:
    script = run("perf", "script", "-F", "ip,sym,dso", "--max-stack", 1, "-G", timeout=300).stdout
    own: Table = collections.defaultdict(float)
    for function, path in re.findall(r"^\s*[0-9a-f]+ (.*) \((.*)\)$", script, re.MULTILINE):
        if os.path.basename(path) == program:
            own[owner(function)] += 1
    return Findings(own=own)


def read_bpftrace(program: str) -> Findings:
    """Its last print before the stop, since it goes on counting while it detaches."""
    text = pathlib.Path("messages_at_stop").read_text()
    found = re.findall(r"@\[uprobe:.*:(.*)\]: (\d+)\n", text)
    return Findings(counts={name: int(count) for name, count in found})


def read_uftrace(program: str) -> Findings:
    report = run("uftrace", "report", "-f", "self,call", timeout=600).stdout
    scale = {"ns": 1e-3, "us": 1, "ms": 1e3, "s": 1e6, "m": 6e7}
    rows = re.findall(r"(?m)^\s*([\d.]+)\s+([a-z]+)\s+(\d+)\s+(\S+)$", report)
    return Findings(
        {name: int(calls) for _, _, calls, name in rows},
        {name: float(amount) * scale[unit] for amount, unit, _, name in rows},
    )


def read_callgrind(program: str) -> Findings:
    """Its own times are counts of instructions."""
    counts: Table = collections.defaultdict(float)
    own: Table = collections.defaultdict(float)
    state, is_call = {"ob": "", "fn": ""}, False
    for line in pathlib.Path("peer.callgrind").read_text().splitlines():
        key, _, value = line.partition("=")
        if key in ("ob", "fn", "cob", "cfn"):
            state[key] = value
        elif key == "calls":
            is_call = True
            is_inside = os.path.basename(state.pop("cob", state["ob"])) == program
            if is_inside and ".cold" not in state["cfn"] + state["fn"]:
                counts[owner(state["cfn"])] += int(value.split()[0])
        elif re.match(r"[\d+*-]", line):
            if not is_call and os.path.basename(state["ob"]) == program:
                own[owner(state["fn"])] += int(line.split()[1])
            is_call = False
    return Findings(counts, own)


def fprofbpf_with(options: str, seconds: int = 15) -> Attacher:
    def command(pid: int, hottest: list[str]) -> list[object]:
        # The oracles know a collector by its own functions.
        common = [FPROFBPF, "--no-gc", "--pid", pid, "--duration", seconds + 2]
        return [*common, *options.split()]

    name = f"fprofbpf {options}".strip()
    return Attacher(name, command, "fprof.profile", read_profile, "recording", seconds)


def perf_with(name: str, *options: str, seconds: int = 15) -> Attacher:
    def command(pid: int, hottest: list[str]) -> list[object]:
        pids = ",".join(map(str, (pid, *descendants(pid))))
        return ["perf", "record", "-N", "-e", "cpu-clock", "-D", 1, *options, "-p", pids]

    return Attacher(name, command, "perf.data", read_perf, "Events enabled", seconds)


def perf_with_stacks(seconds: int = 15) -> Attacher:
    return perf_with("perf record, DWARF", "-F", "999", "--call-graph", "dwarf", seconds=seconds)


def bpftrace_command(pid: int, hottest: list[str]) -> list[object]:
    """It is told which functions matter, since it takes minutes to detach from them all."""
    program = os.readlink(f"/proc/{pid}/exe")
    # One function that starts with `lock`, which takes no uprobe, would stop the whole script.
    code = run("objdump", "-d", "--no-show-raw-insn", program).stdout
    refused = set(re.findall(r"<([^>@]+)[^>]*>:\n.*\tlock ", code))
    probes = ",".join(f'uprobe:{program}:"{name}"' for name in hottest if name not in refused)
    script = (
        probes + " { @[probe] = count(); } interval:ms:250 { print(@); }"
        ' interval:ms:20 /!@up/ { @up = 1; zero(@); printf("up\\n"); }'
    )
    pid_filter = (PROGRAMS / "pid_filter").resolve(strict=True)
    settings = [f"LD_PRELOAD={pid_filter}", f"PROBED_PID={pid}"]
    return ["env", *settings, "bpftrace", "-B", "none", "-p", pid, "-e", script]


def attachers() -> list[Attacher]:
    return [
        fprofbpf_with(""),
        fprofbpf_with("--budget 1"),
        fprofbpf_with("--mode cprof"),
        fprofbpf_with("--exact", seconds=8),
        perf_with_stacks(),
        Attacher("bpftrace, top 100", bpftrace_command, "messages", read_bpftrace, "up\n", 8),
    ]


CALLGRIND = Launcher(
    "Callgrind",
    ["valgrind", "-q", "--tool=callgrind", "--compress-strings=no", "--separate-recs=1",
     "--callgrind-out-file=peer.callgrind"],
    "peer.callgrind",
    read_callgrind,
)
UFTRACE = Launcher("uftrace -P .", ["uftrace", "record", "-P", "."], "uftrace.data", read_uftrace)


def megabytes_at(path: str) -> float:
    files = [pathlib.Path(path), *pathlib.Path(path).glob("*")]
    return sum(file.stat().st_size for file in files if file.is_file()) / 2**20
