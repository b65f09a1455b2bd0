"""Profiles from nested calls, and their diffs."""

import json
import pathlib

from support import fprofbpf, quoted


def call(name, own_us=0, *inside, times=1, file=None):
    """Steps of a script: each is an event, or None for a call, and the time that follows it."""
    body = [step for steps in inside for step in steps]
    return [((file, name), own_us), *body, ("return", 0)] * times


def wait(cause, time_us, runnable_us=0):
    return [(f"out {cause}", time_us), (f"in 0 {runnable_us}", 0)]


def profile(path, *threads, file="app"):
    events = []
    for tid, steps in enumerate(threads, 100):
        now = 0
        for event, time_us in steps:
            if isinstance(event, tuple):
                event = f"call {quoted(event[0] or file)} {quoted(event[1])}"
            events.append((now, f"{now} {tid} {event}\n"))
            now += time_us
    events.sort(key=lambda event: event[0])
    pathlib.Path("made.events").write_text("".join(line for _, line in events))
    fprofbpf("profile", "--events", "made.events", "-o", path)


def pair(old, new):
    profile("old", old)
    profile("new", new)


class Diff:
    def __init__(self, *options, files=("old", "new"), status=0):
        result = fprofbpf("diff", *files, "--format", "json", *options, status=status)
        self.message = result.stderr
        self.json = json.loads(result.stdout)
        self.functions = {row["name"]: row for row in self.json["functions"]}
        self.edges = {(row["caller"], row["callee"]): row for row in self.json["edges"]}
        self.statuses = {name: row["status"] for name, row in self.functions.items()}

    def changes(self):
        rows = self.json["functions"] + self.json["edges"]
        return [row for row in rows if row["status"] != "not_comparable"]

    def figure(self, name, column):
        figure = self.functions[name][column]
        return figure["verdict"], figure["old"], figure["new"]
