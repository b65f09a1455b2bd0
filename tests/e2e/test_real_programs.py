"""Real programs give the same output, whether they are profiled or not."""

import pathlib
import time

import pytest
from live import capturing, running_redis, wait_until
from support import IS_DEBIAN_12, ROOT, Analysis, fprofbpf, run

pytestmark = pytest.mark.root

TARGETS = ROOT / "tests" / "targets"
SQL = """
    create table t(a primary key, b);
    with recursive n(i) as (select 1 union all select i + 1 from n where i < 60)
    insert into t select i, printf('%x', i * i) from n;
    select count(*), max(b), group_concat(a) from t where b like '%1%';"""
LUA = """
    local words = coroutine.wrap(function()
        for i = 1, 300 do coroutine.yield(("%x"):format(i * i)) end
    end)
    local kept = {}
    for i = 1, 300 do kept[i] = select(2, pcall(error, words())) end
    table.sort(kept) collectgarbage() print(table.concat(kept, " "))"""
PYTHON = """
import _json, os, sys
def letters(text):
    try:
        yield from sorted(text)
        1 / 0
    except ZeroDivisionError as error:
        yield _json.encode_basestring(str(error))
if not os.fork():
    os._exit(3)
print(list(letters("profile")), os.wait()[1])"""
CPP = "template <int N> int f() { return N + f<N - 1>(); } template <> int f<0>() { return 0; }"


def go_program():
    run("go", "build", "-o", "words_go", TARGETS / "words.go")
    return ["./words_go"]


def rust_program():
    run("rustc", "-O", "-o", "words_rs", TARGETS / "words.rs")
    return ["./words_rs"]


def compiler():
    pathlib.Path("small.cpp").write_text(CPP + " int g() { return f<3>(); }\n")
    return ["g++", "-S", "-o", "-", "small.cpp"]


COMMANDS = {
    "sqlite3": lambda: ["sqlite3", ":memory:", SQL],
    "lua": lambda: ["lua5.4", "-e", LUA],
    "python": lambda: ["/usr/bin/python3", "-IS", "-c", PYTHON],
    "c++": compiler,
    "go": go_program,
    "rust": rust_program,
}


@pytest.mark.parametrize("options", [["--exact"], []], ids=["exact", "budget"])
@pytest.mark.parametrize("name", COMMANDS)
def test_output_is_the_same(name, options):
    command = COMMANDS[name]()
    plain = run(*command).stdout
    assert plain and fprofbpf(*options, "--", *command, timeout=200).stdout == plain
    assert Analysis().json["totals"]["cnt"] > 1000


@pytest.mark.parametrize("name", ["sqlite3", "lua", "rust"])
def test_output_is_the_same_with_each_function_on_its_own(name):
    test_output_is_the_same(name, ["--exact", "--only", "*"])


# A child's wait for probes grows with their measured cost, which other tests' load multiplies.
@pytest.mark.alone
def test_redis_saves_in_the_background_as_it_does_alone():
    def save(redis):
        redis.ask("bgsave")
        wait_until(lambda: "rdb_bgsave_in_progress:0" in redis.ask("info"), "the save", 0.1)
        assert "rdb_last_bgsave_status:ok" in redis.ask("info")
        assert "100 keys read" in run("redis-check-rdb", "dump.rdb").stdout

    with running_redis() as redis:
        redis.ask("eval", "for i = 1, 100 do redis.call('set', i, i * i) end", 0)
        save(redis)
        # Long beside the seconds before the child has probes, in which outer frames can be missed.
        redis.ask("config", "set", "rdb-key-save-delay", 250000)
        with capturing("--func", "rdbSaveKeyValuePair", "--pid", redis.pid):
            save(redis)
            time.sleep(0.1)
    with running_redis() as restored:
        assert (restored.ask("dbsize"), restored.ask("get", 100)) == ("100", "10000")
    saved = Analysis().function("rdbSaveKeyValuePair")
    assert 0 < saved["cnt"] <= 100 and saved["count"] == "estimated"
    # In Redis 8, a function without a name lies between the two.
    outer = ("rdbSave", "rdbSaveRio") if IS_DEBIAN_12 else ("rdbSaveRio", "rdbSaveDb")
    assert Analysis().edge(*outer)["acc"] >= 0.9 * saved["acc"]
