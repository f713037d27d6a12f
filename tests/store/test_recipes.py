"""The commands in docs/production.md, run as they are written."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from store.reports import report, run

import driftgauge as dg

PAGE = (Path(__file__).parents[2] / "docs" / "production.md").read_text()


def block(heading, language):
    return re.search(rf"# {heading}\n.*?```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def write_table(path, seed, shift=0.0):
    rng = np.random.default_rng(seed)
    income, age = rng.normal(shift, 1, 2000), rng.normal(40, 10, 2000)
    pl.DataFrame({"income": income, "age": age, "p": rng.uniform(size=2000)}).write_parquet(path)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "churn"
    folder.mkdir()
    write_table(folder / "train.parquet", 0)
    dg.snapshot(folder / "train.parquet", score="p", key=["income"]).save(folder / "churn.snapshot")
    return folder


def shell(script, folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    env = {"HOME": str(folder.parent), "PATH": path, "no_proxy": "127.0.0.1", **variables}
    env["PYTHONPATH"] = str(Path(dg.__file__).parents[1])
    return subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=env, capture_output=True, text=True
    )


def test_the_routine(folder, receiver):
    write_table(folder / "week.parquet", 1)
    done = shell(block("Running in production", "sh"), folder, CHURN_HOOK=receiver.url)
    assert done.returncode == 0, done.stderr
    assert dg.history(folder / "runs.db", name="churn").runs["status"].to_list() == ["OK"]
    assert receiver.attempts == []


def test_the_cron_line(folder, receiver):
    command = block("Cron", "crontab").splitlines()[-1].split(maxsplit=5)[-1]
    assert "%" not in command  # cron would end the line there
    (folder / "secrets.env").write_text(f"export CHURN_HOOK='{receiver.url}/hunter2'\n")
    assert shell(command, folder).returncode == 4
    write_table(folder / "week.parquet", 1, shift=1.5)
    assert shell(command, folder).returncode == 3
    assert receiver.heard == [
        ("opened", "feed", "BROKEN"),
        ("opened", "income", "ALERT"),
        ("resolved", "feed", "OK"),
    ]
    for name in ("runs.log", "runs.db", "latest.html"):
        written = (folder / name).read_bytes()
        assert b"income" in written
        assert b"hunter2" not in written


@pytest.mark.parametrize(("shift", "code", "status"), [(0, 0, "OK"), (1.5, 3, "ALERT")])
def test_the_ci_gate(folder, shift, code, status):
    write_table(folder / "candidate.parquet", 1, shift)
    assert shell(block("A CI gate", "sh"), folder).returncode == code
    assert json.loads((folder / "drift.json").read_text())["status"] == status
    assert (folder / "drift.html").is_file()


def test_the_payload_has_the_documented_keys(receiver):
    run(report(0, "ALERT"), None, receiver.url)
    documented = json.loads(block("Notifications", "json"))
    assert documented.keys() == receiver.messages[0].keys()
    assert documented["events"][0].keys() == receiver.events[0].keys()
