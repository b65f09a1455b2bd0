"""--comm, and in a guest --all and --cgroup."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from live import PIPES, Servant, build_servant, capturing, started
from loads import History, build_driver, running_load
from support import FPROFBPF, GUEST_SECONDS, ROOT, Analysis, compile_c, fprofbpf, refusal, run

pytestmark = pytest.mark.root

# No process but this run's own has such a name.
PREFIX = f"fp{os.getpid()}_"


def build_hot_spot(name):
    return compile_c("tests/targets/hot_spot.c", f"-DHOT=hot_{name}", output=PREFIX + name)


def renamed(program, name):
    return shutil.copy(program, os.path.abspath(name))


@pytest.mark.alone
def test_few_processes_that_match_are_exact_and_others_left_out():
    program = renamed(build_servant(), PREFIX + "a")
    with contextlib.ExitStack() as stack:
        servants = [
            Servant(stack.enter_context(started(path, **PIPES)))
            for path in (program, program, build_servant())
        ]
        for servant in servants:
            servant.do("nothing")
        with capturing("--comm", PREFIX + "*", "--budget", 5):
            for servant in servants:
                servant.do("work 10")
    step = Analysis().function("step")
    assert (step["cnt"], step["count"]) == (20, "exact")


@pytest.mark.alone
def test_child_from_before_an_exec_of_fprofbpf_is_taken():
    name = PREFIX + "kid"
    build_hot_spot("kid")
    run("sh", "-c", f"./{name} 2500 & sleep 0.2; exec {FPROFBPF} --comm {name} --budget 30 -d 0.5")
    assert Analysis().function("hot_kid")["acc"] > 0


@pytest.mark.alone
def test_process_that_starts_later_is_taken_and_the_capture_outlives_it():
    program = renamed(build_servant(), PREFIX + "late")
    with started(FPROFBPF, "--comm", PREFIX + "late", "--exact", stderr=subprocess.PIPE) as capture:
        assert "no process matches yet" in capture.stderr.readline()
        assert "recording" in capture.stderr.readline()
        for _ in range(2):
            run(program, input="rest 300\nwork 10\n")
        capture.terminate()
        assert capture.wait() == 0
    step = Analysis().function("step")
    assert (step["cnt"], step["count"]) == (20, "estimated")
    runtime = [row for row in Analysis().functions if row["object"] == "libc.so.6" and row["cnt"]]
    assert runtime and all(row["count"] == "estimated" for row in runtime)


@pytest.mark.alone
def test_process_that_is_gone_before_it_is_taken_leaves_no_exact_count():
    program = renamed(build_servant(), PREFIX + "gone")
    with started(program, **PIPES) as process:
        Servant(process).do("nothing")
        with capturing("--comm", PREFIX + "gone", "--exact") as capture:
            Servant(process).do("work 1")
            capture.send_signal(signal.SIGSTOP)
            run(program, input="work 1\n")
            capture.send_signal(signal.SIGCONT)
            time.sleep(0.3)
    analysis = Analysis()
    assert analysis.function("step")["count"] == analysis.json["totals"]["count"] == "estimated"
    assert any("ended before they could be taken" in note for note in analysis.json["notes"])


def test_name_that_never_matches_is_said():
    assert "no process matched" in fprofbpf("--comm", PREFIX + "none", "-d", 0.1).stderr
    assert "no such control group" in refusal("--cgroup", "/no/such/group")


@pytest.mark.alone
def test_crowd_gets_times_for_all_and_counts_for_the_busiest():
    idle, brief = build_hot_spot("idle"), build_hot_spot("brief")
    busy = renamed(build_driver("nested"), PREFIX + "busy")
    with contextlib.ExitStack() as stack:
        for _ in range(30):
            stack.enter_context(started(idle))
        load = stack.enter_context(running_load("nested", program=busy))
        with History(load) as history, capturing("--comm", PREFIX + "*", "--budget", 5):
            for _ in range(10):
                run(brief, 100)
                time.sleep(0.5)
    analysis = Analysis()
    duration = analysis.capture["duration_ms"]
    asleep = analysis.edge("wait_for_ever", "suspend")
    assert asleep["acc"] == pytest.approx(30 * duration, rel=0.02)
    assert analysis.function("hot_brief")["own"] > 500
    assert analysis.function("hot_brief")["count"] == "none"
    assert Analysis("fprof.profile", "--comm", "*idle").json["totals"]["count"] == "estimated"
    inner, rounds = analysis.function("inner"), history.during(analysis.capture)[0]
    assert inner["count"] == "estimated" and inner["own"] > 0
    assert inner["cnt"] == pytest.approx(400 * rounds, rel=0.5)


def test_copies_of_one_build_are_one_object():
    with contextlib.ExitStack() as stack:
        servants = []
        for folder in ("one", "two"):
            os.mkdir(folder)
            program = renamed(build_servant(), f"{folder}/{PREFIX}copy")
            servants.append(Servant(stack.enter_context(started(program, **PIPES))))
            servants[-1].do("nothing")
        with capturing("--comm", PREFIX + "copy", "--exact"):
            for servant in servants:
                servant.do("work 10")
    assert Analysis().function("step")["cnt"] == 20


def test_children_that_end_before_they_are_looked_at_keep_their_programs():
    """The quick ones tire the collector of looking, and each large file keeps it from reading."""
    shell = renamed(shutil.which("sh"), PREFIX + "sh")
    nap, quick = (renamed(shutil.which(name), PREFIX + name) for name in ("sleep", "true"))
    large = [renamed(shutil.which("node"), f"large{number}") for number in range(4)]
    script = f"""read go; for large; do
        for i in $(seq 150); do {quick}; done
        for ms in $(seq 100 10 190); do {nap} 0.$ms & done
        sleep 0.03; $large --version; wait
    done"""
    with started(shell, "-c", script, "sh", *large, **PIPES) as parent:
        with capturing("--comm", PREFIX + "sh"):
            parent.communicate("go\n", timeout=60)
    processes = {row["program"]: row["processes"] for row in Analysis().json["programs"]}
    assert (processes[PREFIX + "true"], processes[PREFIX + "sleep"]) == (600, 40)
    assert "" not in processes


GUEST_SCRIPT = """
set -e
await() {{ until grep -qs recording messages; do sleep 0.1; kill -0 $capture; done; }}
trap 'cat messages >&2; echo 1 >/sys/fs/cgroup/web.service/cgroup.kill' EXIT
# A program goes by the link that started it, whether it was found running or seen to start.
for name in plain brief; do mv {0}$name file-$name; ln -s file-$name {0}$name; done
mkdir /sys/fs/cgroup/web.service
sh -c 'echo 0 >/sys/fs/cgroup/web.service/cgroup.procs; exec ./{0}plain 600000' &
unshare -m -p -f sh -c 'mount -t tmpfs none /tmp/private; cp {0}boxed /tmp/private/boxed
    exec /tmp/private/boxed 600000' &
sleep 2
{1} --all --budget 30 2>messages & capture=$!
await
for i in 1 2 3 4 5 6 7 8; do ./{0}brief 100; done
sleep 3
grep -c uprobes /proc/1/maps || true
kill $capture; wait $capture
{1} analyse --format json | tr -d '\\n'; echo
for scope in '--cgroup /web.service' '--unit web'; do
    {1} $scope --budget 30 -d 2 2>messages
    {1} analyse --format json | tr -d '\\n'; echo
done
"""


def hottest_by_object(analysis):
    rows = sorted(analysis["functions"], key=lambda row: row["own"])
    return {row["object"]: row["name"] for row in rows if row["own"]}


def test_whole_host_names_the_hot_function_of_each_program(folder):
    for name in ("plain", "boxed", "brief"):
        build_hot_spot(name)
    script = "mkdir /tmp/private\n" + GUEST_SCRIPT.format(PREFIX, FPROFBPF)
    guest = (ROOT / "tests/vm/run", "--kernel", "6.12", "--timeout", GUEST_SECONDS)
    command = (*guest, folder, FPROFBPF, "--", "sh", "-c", script)
    probed_init, *outputs = run(*command, timeout=GUEST_SECONDS + 200).stdout.splitlines()
    host, *scoped = map(json.loads, outputs)

    hottest = hottest_by_object(host)
    for name in ("plain", "brief"):
        assert hottest[PREFIX + name] == f"hot_{name}"
    assert hottest["boxed"] == "hot_boxed"
    ranked = {row["program"]: row for row in host["programs"]}
    assert ranked[PREFIX + "plain"]["unit"] == "web.service"
    assert ranked[PREFIX + "brief"]["processes"] == 8
    assert ranked["boxed"]["hottest"]["name"] == "hot_boxed"
    assert [row["own"] for row in host["programs"]] == sorted(
        (row["own"] for row in host["programs"]), reverse=True
    )
    assert probed_init == "0" and "fprofbpf" not in hottest
    assert "fprofbpf" not in ranked
    for analysis in scoped:
        assert set(hottest_by_object(analysis)) & {PREFIX + "plain", "boxed"} == {PREFIX + "plain"}


@pytest.mark.alone
def test_a_newcomer_with_one_thread_has_its_waits_recorded():
    name = f"late{os.getpid()}"
    program = shutil.copy(shutil.which("sleep"), os.path.abspath(name))
    with started(program, 60) as first, capturing("--comm", name):
        with started(program, 60) as late:
            time.sleep(0.5)
            for number in 30 * (signal.SIGSTOP, signal.SIGCONT):
                late.send_signal(number)
                time.sleep(0.02)
    rows = [row for row in Analysis().json["threads"] if row["pid"] != first.pid]
    assert sum(wait["cnt"] for row in rows for wait in row.get("waits", [])) >= 40, rows
