"""Data flows one way, and slow imports stay off the paths that do not need them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import driftgauge

PACKAGE = Path(driftgauge.__file__).parent
STAGES = ["sources", "summary", "stats", "baseline", "feed", "judge", "explain", "pipeline"]
HEAVY = {
    "duckdb",
    "jinja2",
    "matplotlib",
    "pandas",
    "pyarrow",
    "scipy.stats",
    "sklearn",
    "sqlalchemy",
}


def imported_by(stage):
    text = "".join(path.read_text(encoding="utf-8") for path in (PACKAGE / stage).rglob("*.py"))
    return set(re.findall(r"^from driftgauge\.(\w+)", text, re.MULTILINE))


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_imports_only_from_those_before_it(stage):
    assert not imported_by(stage) & {*STAGES[STAGES.index(stage) + 1 :], "outputs", "record"}


def test_outputs_read_only_results():
    assert imported_by("outputs") & set(STAGES) <= {
        "explain",
        "sources",
    }  # for the adversarial result's class


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import driftgauge.cli", HEAVY | {"numpy", "polars"}),
        (
            "import driftgauge as dg, polars; t = polars.DataFrame({'x': [1.5, 2] * 99})"
            "; dg.compare(t, t).to_dict()",
            HEAVY,
        ),
    ],
)
def test_slow_libraries_load_only_on_use(code, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not unwanted & set(loaded.split())
