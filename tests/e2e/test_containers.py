"""Targets whose files cannot be found by their paths, and captures from inside a container."""

import os
import pathlib
import shutil

import pytest
from live import PIPES, Servant, build_servant, capturing, counts, only_child, profile_command
from live import running_servant, started
from support import FPROFBPF, Analysis, compile_c, run

pytestmark = pytest.mark.root

CONTAINER = ("unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child")


def hide_in_container(program):
    """A command that runs the program from a file system that only it can see."""
    os.mkdir("private")
    script = f"mount -t tmpfs none private && mv {program} private/app && exec private/app"
    return (*CONTAINER, "sh", "-c", script)


def test_process_in_other_namespaces():
    command = hide_in_container(build_servant())
    with started(*command, **PIPES) as container:
        servant = Servant(container)
        servant.do("nothing")
        pid = only_child(container.pid)
        with capturing("--exact", "--pid", pid):
            servant.do("threads 10")
    analysis = Analysis()
    assert (analysis.function("step")["object"], analysis.function("step")["cnt"]) == ("app", 20)
    assert pid in {thread["tid"] for thread in analysis.json["threads"]}


def test_command_that_enters_other_namespaces():
    analysis = profile_command("--", *hide_in_container(build_servant()), input="threads 10\n")
    assert (analysis.function("step")["cnt"], analysis.function("step")["count"]) == (20, "exact")


def test_capture_from_inside_a_container():
    script = f"echo threads 10 | {build_servant()}"
    run(*CONTAINER, FPROFBPF, "--exact", "--", "sh", "-c", script)
    analysis = Analysis()
    assert counts(analysis)["work", "step"] == 20
    assert max(thread["tid"] for thread in analysis.json["threads"]) < 1000


@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_program_whose_file_is_gone(fate):
    with running_servant() as servant:
        os.remove("servant")
        if fate == "replaced":
            shutil.copy(compile_c("tests/targets/callback.c"), "servant")
        with capturing("--exact", "--pid", servant.pid):
            servant.do("work 10")
    assert counts(Analysis())["work", "step"] == 10


def test_two_versions_of_one_library_are_two_objects():
    for version in ("1", "2"):
        os.mkdir(version)
        flags = ("-shared", "-fPIC", f"-DPADDING={version}")
        compile_c("tests/targets/plugin.c", *flags, output=f"{version}/libplugin.so")
    pathlib.Path("both.c").write_text("""
        #include <dlfcn.h>
        static long run(const char *path) {
            return ((long (*)(void))dlsym(dlopen(path, RTLD_NOW), "plugin_work"))();
        }
        int main(void) {
            return run("1/libplugin.so") != 20 || run("2/libplugin.so") != run("2/libplugin.so");
        }
    """)
    analysis = profile_command("--", compile_c(pathlib.Path("both.c").resolve()))
    rows = [row for row in analysis.functions if row["name"] == "plugin_leaf"]
    leaves = {row["object"]: row["cnt"] for row in rows}
    assert leaves == {"libplugin.so": 10, "libplugin.so#2": 20}
