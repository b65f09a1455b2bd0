"""Every test runs in an empty folder of its own, and not as if under sudo."""

import os
import pathlib
import tempfile

import pytest

pytest.register_assert_rewrite("support")


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root")


@pytest.fixture(autouse=True)
def folder(monkeypatch):
    """The working directory. Unlike tmp_path, other users can reach it, and it fits a socket."""
    for name in ("SUDO_UID", "SUDO_GID", "SUDO_USER"):
        monkeypatch.delenv(name, raising=False)
    with tempfile.TemporaryDirectory(prefix="fprofbpf-") as path:
        os.chmod(path, 0o755)
        monkeypatch.chdir(path)
        yield pathlib.Path(path)
