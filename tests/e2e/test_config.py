"""Settings files: what a wrong one says, and that a right one reaches the capture."""

import os
import pathlib
import re

import pytest

from live import running_servant
from support import ROOT, Analysis, fprofbpf, refusal


@pytest.mark.parametrize("line, hint", [
    ("duraton = 5", "unknown key 'duraton'; the nearest valid key is 'duration'"),
    ("dur = 5", "'duration'"),
    ("OutputDir = x", "'output-dir'"),
    ("bdgt = 5", "'budget'"),
    ("x" * 100, "the nearest valid key is '"),
    ("config = other", "unknown key"),
    ("events = x", "unknown key"),
    ("duration = soon", "'duration' cannot be 'soon'; give a time"),
    ("duration = 6 0", "cannot be '6 0'"),
    ("duration =", "needs a value"),
    ("budget = 0,5", "'budget' cannot be"),
    ("pid = 1 2", "'pid' cannot be"),
    ("keep = 7", "7d,500M"),
    ("exact = maybe", "yes or no"),
    ("callers = no", "on line 2 too"),
    ("no-callers", "contradicts"),
    ('only = "a', "quote"),
    ('only = "a" "b"', "one value a line"),
    ("[main]", "no sections"),
    ("= 5", "KEY = VALUE"),
])
def test_wrong_setting_is_named_with_its_file_and_line(line, hint):
    pathlib.Path("my.conf").write_bytes(f"# first\r\ncallers\r\n{line}\r\n".encode())
    message = refusal("--config", "my.conf", "--pid", 99999999, "--duration", 1, status=2)
    assert message.startswith("fprofbpf: my.conf:3: ") and hint in message
    assert os.listdir() == ["my.conf"]


@pytest.mark.parametrize("contents, hint", [
    (None, "No such file"),
    ("duration = 5\n".encode("utf-16"), "UTF-8"),
    (b"#" * 65537, "65536"),
], ids=["missing", "utf16", "large"])
def test_unreadable_settings_are_refused(contents, hint):
    if contents:
        pathlib.Path("my.conf").write_bytes(contents)
    assert hint in refusal("--config", "my.conf", status=2)


@pytest.mark.root
def test_shipped_settings_work_with_their_comment_signs_removed():
    shipped = (ROOT / "packaging" / "fprofbpf.conf").read_text()
    pathlib.Path("my.conf").write_text(re.sub(r"(?m)^#(?=\w)", "", shipped))
    with running_servant() as servant:
        fprofbpf("--config", "my.conf", "--pid", servant.pid, "-d", 0.1, "-o", "fprof.profile")
    options = Analysis().capture["options"]
    assert options.endswith("--duration 0.1 --output fprof.profile --budget 1%")
