"""How soon the HTML report of a large program is ready."""

import pathlib
import random
import time
from typing import Iterator

from browser import running_browser
from figures import Figure
from support import fprofbpf

LAYERS = 8
WIDTH = 2500
WALKS = 4 * WIDTH
THREADS = 4
AFTER_PAINT = "requestAnimationFrame(() => setTimeout(arguments[0]))"


def script_lines() -> Iterator[str]:
    """Walks down layers of functions: first through each of them, and then at random."""
    chance = random.Random(1)
    now = 0
    for walk in range(WALKS):
        tid = 100 + walk % THREADS
        for layer in range(LAYERS):
            index = walk if walk < WIDTH else int(WIDTH * chance.random() ** (12 - layer))
            yield f"{now} {tid} call app layer_{layer}::function_{index}\n"
            now += chance.randint(1, 200)
        yield f"{now} {tid} out lock\n{now + 50} {tid} in\n{now + 60} {tid} unwind {LAYERS}\n"
        now += 60


def opening() -> Iterator[Figure]:
    pathlib.Path("many.events").write_text("".join(script_lines()))
    fprofbpf("profile", "--events", "many.events")
    fprofbpf("analyse", "--dest", "many.html")
    seconds = []
    with running_browser() as browser:
        for _ in range(5):
            start = time.monotonic()
            browser.open("many.html")
            browser.driver.execute_async_script(AFTER_PAINT)
            seconds.append(time.monotonic() - start)
        assert browser.texts("#function-count") == [f"{LAYERS * WIDTH + 1:,}"]
    yield Figure("the HTML report of 20,000 functions: opened", seconds, "s", at_most=2)
    megabytes = pathlib.Path("many.html").stat().st_size / 1e6
    yield Figure("the HTML report of 20,000 functions: size", [megabytes], "MB")


BENCHMARKS = [opening]
