"""Figures beside their goals, and what measuring them needs."""

import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from typing import Optional, Sequence


@dataclass
class Figure:
    name: str
    values: Sequence[float]
    unit: str
    at_most: Optional[float] = None
    at_least: Optional[float] = None

    def is_met(self) -> bool:
        median = statistics.median(self.values)
        return (self.at_most is None or median <= self.at_most) and (
            self.at_least is None or median >= self.at_least
        )

    def __str__(self) -> str:
        text = f"{statistics.median(self.values):.4g} {self.unit}"
        if len(self.values) > 1:
            text += f" ({min(self.values):.3g} to {max(self.values):.3g})"
        goal = ""
        if self.at_most is not None:
            goal = f"<= {self.at_most:g}"
        if self.at_least is not None:
            goal = f">= {self.at_least:g}"
        verdict = "" if not goal else "ok" if self.is_met() else "MISSED"
        return f"{self.name:<58} {text:<32} {goal:<8} {verdict}".rstrip()


@dataclass
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float


def usage_of(*command: object) -> Usage:
    """Runs a command, which must succeed."""
    start = time.monotonic()
    process = subprocess.Popen([str(word) for word in command], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{command} ended with status {process.returncode}")
    return Usage(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
