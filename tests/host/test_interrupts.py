import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Signals a process group.")

# The sixth call's child signals the program's own process group, as a terminal does on Ctrl-C.
PROGRAM = """
import concurrent.futures, os, signal, subprocess, sys, time
import jaxheur as jh

signal.signal(signal.SIGINT, signal.default_int_handler)

def checked(command):
    return subprocess.run(command, shell=True, check=True).returncode

def swallowing(command):
    try:
        if command != "true":
            signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        return 1
    return 0

def search(out, run, **how):
    def simulate(x):
        with open(f"{out}.calls", "a") as calls:
            calls.write("x")
        return run("kill -INT 0; sleep 60" if os.path.getsize(calls.name) == 6 else "true")

    objective, algorithm = jh.PythonObjective(simulate, **how), jh.RandomSearch(population=4)
    return jh.minimize(objective, [(0, 1)], algorithm=algorithm, key=0, evaluations=8, out=out)

def on_a_thread(*arguments):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(search, *arguments).result()

def unchecked(command):
    return subprocess.call(command, shell=True)

for name, start in {
    "checked": lambda out: search(out, checked),
    "system": lambda out: search(out, os.system),
    "swallowing": lambda out: search(out, swallowing),
    "thread": lambda out: on_a_thread(out, checked),
    "value on a thread": lambda out: on_a_thread(out, unchecked),
    "timeout": lambda out: search(out, unchecked, timeout=100),
}.items():
    try:
        start(name)
    except KeyboardInterrupt:
        print(name)
assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
assert search("timeout", unchecked, timeout=100).failures == 0
"""


def test_a_call_that_ctrl_c_cut_short_is_stored_neither_as_a_failure_nor_as_a_value(tmp_path):
    ended = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        cwd=tmp_path,
        start_new_session=True,
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr
    names = ended.stdout.splitlines()
    assert len(names) == 6
    for name in names:
        lines = (tmp_path / name / "evaluations.jsonl").read_text().splitlines()[1:]
        stored = [json.loads(line)[1][1] for line in lines]
        assert stored == [0] * (8 if name == "timeout" else 5), name
