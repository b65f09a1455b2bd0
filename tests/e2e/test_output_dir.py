"""--output-dir and --keep, with real captures."""

import os
import pathlib
import re
import shutil
import subprocess

import pytest

from live import capturing, running_servant, started
from support import CASES, FPROFBPF, NOBODY, Analysis, fprofbpf, refusal, run

pytestmark = pytest.mark.root

OLD = "fprof-20010101T000000Z.profile"


def write_old_profile(path):
    fprofbpf("profile", "--events", CASES / "simple.events", "-o", path)


def test_profiles_are_stamped_private_pruned_and_merge(monkeypatch):
    monkeypatch.setenv("SUDO_UID", str(NOBODY))
    monkeypatch.setenv("SUDO_GID", str(NOBODY))
    with running_servant() as servant:
        with capturing("--pid", servant.pid, "--exact", "--output-dir", "out/"):
            servant.do("work 3")
        [first] = pathlib.Path("out").iterdir()
        shutil.copy(first, f"out/{OLD}")
        with capturing("--pid", servant.pid, "--exact", "--output-dir=out", "--keep=7d") as second:
            servant.do("work 4")
    assert "removed 1 old profile from out" in second.messages
    assert sorted(os.listdir()) == ["out", "servant"]
    assert os.stat("out").st_mode & 0o777 == 0o700
    paths = list(pathlib.Path("out").iterdir())
    for path in paths:
        assert re.fullmatch(r"fprof-\d{8}T\d{6}Z\.profile", path.name)
        assert (path.stat().st_uid, path.stat().st_mode & 0o777) == (0, 0o600)
    fprofbpf("profile", *paths)
    assert Analysis().function("step")["cnt"] == 7


def test_lock_that_is_about_to_go_is_waited_for():
    os.mkdir("out")
    holder = ("flock", "out", "sh", "-c", "echo held; sleep 0.3")
    with running_servant() as servant, started(*holder, stdout=subprocess.PIPE) as holding:
        assert holding.stdout.readline() == "held\n"
        fprofbpf("--pid", servant.pid, "--output-dir", "out", "--duration", 0.1)
    assert len(os.listdir("out")) == 1


def test_second_run_gives_way():
    with running_servant() as servant:
        arguments = "--pid", servant.pid, "--output-dir", "out"
        with capturing(*arguments, "--dest", "analysis"):
            assert "skipping this one" in fprofbpf(*arguments).stderr
            assert "was not run" in refusal("--output-dir", "out", "--", "touch", "ran")
            assert not list(pathlib.Path("out").glob("[!.]*"))
    assert len(os.listdir("out")) == 1 and not os.path.exists("ran")
    assert "analysis_options" in pathlib.Path("analysis").read_text()


@pytest.mark.parametrize("before, during", [
    ("cat /dev/zero >small/filler", "true"),
    ("true", "cp /dev/zero small/filler"),
], ids=["before", "during"])
def test_full_disk_loses_nothing_older(before, during):
    write_old_profile("old")
    os.mkdir("small")
    result = run("unshare", "--mount", "sh", "-c", f"""
        mount -t tmpfs -o size=16k tmpfs small && cp old small/{OLD} || exit 99
        {before} 2>/dev/null
        "$0" --output-dir small --keep 1d,1K -- {during}
        ls -A small; cmp old small/{OLD}""", FPROFBPF)
    assert result.stdout.split() == ["filler", OLD]
    assert re.search(r"fprofbpf: cannot write small/fprof-\S+: No space left", result.stderr)


def test_other_users_profiles_stay():
    os.mkdir("out")
    write_old_profile(f"out/{OLD}")
    os.chown(f"out/{OLD}", NOBODY, NOBODY)
    fprofbpf("--output-dir", "out", "--keep", "1h", "--", "true")
    assert OLD in os.listdir("out") and len(os.listdir("out")) == 2


@pytest.mark.parametrize("name, hint", [
    ("file", "Not a directory"), ("a/b", "create its parent"), ("planted", "another user"),
])
def test_unusable_folder_is_refused(name, hint):
    pathlib.Path("file").touch()
    os.symlink(".", "planted")
    os.lchown("planted", NOBODY, NOBODY)
    assert hint in refusal("--output-dir", name, "--", "true")
    assert sorted(os.listdir()) == ["file", "planted"]


def test_only_the_journal_gets_priorities(monkeypatch):
    with open("journal", "w") as journal:
        status = os.fstat(journal.fileno())
        monkeypatch.setenv("JOURNAL_STREAM", f"{status.st_dev}:{status.st_ino}")
        fprofbpf("--output-dir", "out", "--", "true", stderr=journal)
        fprofbpf("analyse", "missing", stderr=journal, status=1)
    lines = pathlib.Path("journal").read_text().splitlines()
    assert lines[-2].startswith("<6>wrote out/fprof-") and lines[-1].startswith("<3>cannot open")
    assert refusal("analyse", "missing").startswith("fprofbpf: cannot open")
