"""Destinations that are odd, full, forbidden or another user's."""

import os
import pathlib
import resource
import shutil
import signal
import stat
import subprocess

import pytest

from support import CASES, FPROFBPF, NOBODY, TIMEOUT, fprofbpf, refusal, run

EXPECTED = (CASES / "simple.analysis").read_text()
STRANGER = 54321
SUDO = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}


@pytest.fixture(autouse=True)
def profile(folder):
    fprofbpf("profile", "--events", CASES / "simple.events")


def with_tmpfs(script):
    """Runs shell commands with 16 kB at ./small, in a mount namespace that ends with them."""
    os.mkdir("small")
    setup = 'fprofbpf=$0; mount -t tmpfs -o size=16k tmpfs small || exit 99; '
    return run("unshare", "--mount", "sh", "-c", setup + script, FPROFBPF)


def plant_symlink(target, name, owner):
    os.symlink(target, name)
    os.lchown(name, owner, owner)


@pytest.mark.parametrize("dest", ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
def test_stdout_by_any_name(dest):
    assert fprofbpf("analyse", "--dest", dest).stdout == EXPECTED
    pathlib.Path("log").write_text("before\n")
    with open("log", "a") as log:
        fprofbpf("analyse", "--dest", dest, stdout=log)
    assert pathlib.Path("log").read_text() == "before\n" + EXPECTED


def test_device_is_written_in_place():
    assert fprofbpf("analyse", "--dest", "/dev/null").stdout == ""
    assert stat.S_ISCHR(os.stat("/dev/null").st_mode)


@pytest.mark.parametrize("dest, cause", [
    ("/dev/full", "No space left"),
    ("missing/out", "create its folder"),
    (".", "Is a directory"),
    ("fprof.profile/out", "Not a directory"),
    ("x" * 300, "too long"),
], ids=["full", "no_folder", "folder", "under_a_file", "long_name"])
def test_bad_destination(dest, cause):
    assert cause in refusal("analyse", "--dest", dest)


@pytest.mark.parametrize("arguments", ["-o /dev/full", "--dest /dev/full", "trace -o /dev/full"])
def test_bad_destination_is_found_before_the_command_starts(arguments):
    assert "/dev/full" in refusal(*arguments.split(), "--", "touch", "started")
    assert not os.path.exists("started")
    assert fprofbpf("analyse").stdout == EXPECTED


def test_closed_stdout_is_a_failure():
    assert "standard output" in refusal("analyse", preexec_fn=lambda: os.close(1))


def test_reader_that_leaves_gets_no_complaint():
    reader, writer = os.pipe()
    os.close(reader)
    assert fprofbpf("analyse", stdout=writer, status=-signal.SIGPIPE).stderr == ""
    os.close(writer)


@pytest.mark.parametrize("append", [[], ["--append"]], ids=["replace", "append"])
def test_failure_halfway_leaves_the_old_file_whole(append):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    pathlib.Path("out").write_text("old\n")
    arguments = "analyse", "--cols", "5000", "--dest", "out", *append
    assert "ulimit -f" in refusal(*arguments, preexec_fn=limit_file_size)
    assert pathlib.Path("out").read_text() == "old\n"
    assert sorted(os.listdir()) == ["fprof.profile", "out"]


def test_kill_leaves_no_draft_behind():
    os.mkfifo("script")
    with subprocess.Popen([FPROFBPF, "profile", "--events", "script"]) as process:
        # The output is opened first, so it is open once the script has a reader.
        try:
            run("sh", "-c", f"exec 3>script && kill -KILL {process.pid}")
            assert process.wait(TIMEOUT) == -signal.SIGKILL
        finally:
            process.kill()
    assert sorted(os.listdir()) == ["fprof.profile", "script"]
    assert fprofbpf("analyse").stdout == EXPECTED


@pytest.mark.root
@pytest.mark.parametrize("spoil, cause", [
    ("head -c 20000 /dev/zero >small/filler 2>/dev/null", "No space left"),
    ("mount -o remount,ro small", "Read-only"),
], ids=["full", "read_only"])
def test_unusable_file_system_is_found_before_any_work(spoil, cause):
    result = with_tmpfs(f"""
        echo old >small/out; {spoil}
        "$fprofbpf" analyse no-such-input --dest small/out; echo $?; cat small/out""")
    assert result.stdout == "1\nold\n"
    assert cause in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.root
def test_file_system_that_fills_up_keeps_the_old_file():
    result = with_tmpfs("""
        echo old >small/out
        "$fprofbpf" analyse --cols 5000 --dest small/out --append; echo $?
        ls -A small; cat small/out""")
    assert result.stdout == "1\nout\nold\n"
    assert "No space left" in result.stderr


@pytest.mark.root
@pytest.mark.parametrize("folder_mode, file_mode", [
    (0o755, 0o666), (0o777, 0o644), (0o1777, 0o666),
], ids=["folder", "file", "sticky"])
def test_unprivileged_user_is_refused_before_any_work(folder_mode, file_mode):
    shutil.copy(FPROFBPF, "fprofbpf")
    os.mkdir("roots")
    pathlib.Path("roots/out").write_text("old\n")
    os.chmod("roots/out", file_mode)
    os.chmod("roots", folder_mode)
    arguments = "analyse", "no-such-input", "--dest", "roots/out"
    assert "permissions" in refusal(*arguments, executable="./fprofbpf", user=NOBODY, group=NOBODY)


@pytest.mark.root
@pytest.mark.parametrize("dest", ["to_file", "to_folder/file", "dangling", "ours"])
@pytest.mark.parametrize("append", [[], ["--append"]], ids=["replace", "append"])
def test_planted_symlink_is_refused(dest, append):
    os.mkdir("private")
    pathlib.Path("private/file").write_text("precious\n")
    plant_symlink("private/file", "to_file", STRANGER)
    plant_symlink("private", "to_folder", STRANGER)
    plant_symlink("private/new", "dangling", STRANGER)
    os.symlink("to_file", "ours")
    assert f"uid {STRANGER}" in refusal("analyse", "--dest", dest, *append, env=SUDO)
    assert os.listdir("private") == ["file"]
    assert pathlib.Path("private/file").read_text() == "precious\n"


@pytest.mark.root
def test_planted_pipe_is_refused():
    os.mkfifo("out")
    os.chown("out", STRANGER, STRANGER)
    assert "pipe 'out'" in refusal("analyse", "--dest", "out")


@pytest.mark.root
def test_sudo_user_gets_the_file_through_their_own_symlink():
    plant_symlink("out", "link", NOBODY)
    fprofbpf("analyse", "--dest", "link", env=SUDO)
    assert pathlib.Path("out").read_text() == EXPECTED
    assert (os.stat("out").st_uid, os.stat("out").st_gid) == (NOBODY, NOBODY)
    assert os.path.islink("link")
