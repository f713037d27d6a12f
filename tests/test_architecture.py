"""Slow imports stay off the paths that do not need them."""

import subprocess
import sys

import pytest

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
