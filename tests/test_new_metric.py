"""The architecture page's two metrics, added to a copy of the package as the page says."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tables import PANEL, day, panel, since

import driftgauge as dg

PAGE = Path(__file__).parents[1] / "docs" / "architecture.md"
ROLES = PANEL | {"key": "x0", "score": "p", "outcome": "y"}
NEW = {("x0", "negative_share"), ("model", "within_one")}

RUNS = """
import json, sys
import driftgauge as dg, polars as pl
from driftgauge.table import chunks, source

roles = json.loads(sys.argv[1])
before, now = map(pl.read_parquet, ("before.parquet", "now.parquet"))
dg.snapshot(before, **roles).save("new.snapshot")
reports = {
    "memory": dg.compare(before, now, **roles),
    "snapshot": dg.compare("new.snapshot", now),
    "old snapshot": dg.compare("old.snapshot", before.tail(2000)),
    "lenient": dg.compare(before, now, **roles, within_one_alert=0.9, negative_share_alert=0.9),
}
reports["memory"].save("page.html")
open("terminal.txt", "w", encoding="utf-8").write(str(reports["memory"]))
source.MEMORY_CELLS, chunks.CHUNK_ROWS = 0, range(500, 501)
reports["chunks"] = dg.compare("before.parquet", "now.parquet", **roles)
if sys.argv[2:]:
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    spark = builder.config("spark.driver.bindAddress", "127.0.0.1").getOrCreate()
    reports["spark"] = dg.compare("new.snapshot", spark.read.parquet("now.parquet"))
json.dump({name: each.to_dict() for name, each in reports.items()}, open("runs.json", "w"))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    package = shutil.copytree(Path(dg.__file__).parent, folder / "driftgauge")
    registry = (package / "metrics" / "registry.py").read_text()
    example = r"in `(metrics/\w+/\w+)\.py`:\s+```python\n(.*?class (\w+).*?)```"
    for module, code, name in re.findall(example, PAGE.read_text(encoding="utf-8"), re.DOTALL):
        (package / f"{module}.py").write_text(code)
        line = f"from driftgauge.{module.replace('/', '.')} import {name}\n"
        registry = line + registry.replace("\n)\nBY_NAME", f"\n    {name}(),\n)\nBY_NAME")
    (package / "metrics" / "registry.py").write_text(registry)

    frame = panel(features=2)
    noise = np.random.default_rng(0).normal(0, 0.5, frame.height)
    frame = frame.with_columns(p=pl.col("x1") + 10, y=pl.col("x1") + 10 + noise)
    frame = since(since(frame, 260, "x0", pl.col("x0") - 3), 260, "y", pl.col("y") + 2)
    frame[:4000].write_parquet(folder / "before.parquet")
    frame[4000:].write_parquet(folder / "now.parquet")
    dg.snapshot(frame[:4000], **ROLES).save(folder / "old.snapshot")
    return folder


def python(folder, *arguments):
    path = {"PYTHONPATH": str(folder), "PYSPARK_PYTHON": sys.executable, "COLUMNS": "200"}
    path["SPARK_LOCAL_IP"] = "127.0.0.1"
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, cwd=folder, env=os.environ | path, text=True)


@pytest.fixture(scope="module")
def runs(folder):
    python(folder, "-c", RUNS, json.dumps(ROLES), *(["spark"] if shutil.which("java") else []))
    return json.loads((folder / "runs.json").read_text())


def new_rows(rows):
    return [row for row in rows if (row["subject"], row["metric"]) in NEW]


@pytest.mark.parametrize("route", ["memory", "snapshot", "chunks", "spark"])
def test_they_are_judged_and_dated_on_every_back_end(runs, route, require):
    require(route != "spark" or shutil.which("java"), "Java")
    share, within = new_rows(runs[route]["checks"])
    assert share["value"] == pytest.approx(0.7, abs=0.06)
    assert (within["baseline"], within["value"]) == pytest.approx((0.954, 0.58), abs=0.02)
    for row in share, within:
        assert (row["status"], row["onset"]["at"]) == ("ALERT", str(day(260)))
        assert "ordinary variation" in row["reason"]


def test_they_have_options(folder, runs):
    assert "--within-one-alert" in python(folder, "-m", "driftgauge", "compare", "--help")
    assert [row["status"] for row in new_rows(runs["lenient"]["checks"])] == ["WATCH", "WATCH"]


def test_they_are_in_every_output(folder, runs):
    assert len(new_rows(runs["memory"]["timeline"])) == 2
    assert "within_one" in {point["metric"] for point in runs["memory"]["curves"]}
    for name in ("page.html", "terminal.txt"):
        text = (folder / name).read_text(encoding="utf-8")
        assert "Share within one" in text
        assert "Negative share" in text


def test_a_snapshot_that_predates_them_skips_them_with_a_note(folder, runs):
    old = runs["old snapshot"]
    unextended = dg.compare(
        folder / "old.snapshot", pl.read_parquet(folder / "before.parquet")[2000:]
    )
    assert (old["status"], old["checks"]) == ("OK", unextended.to_dict()["checks"])
    assert any("predates them: negative_share, within_one" in note for note in old["notes"])
