"""The worked example of the methods page gives the figures that the page quotes."""

import pytest

from tests.test_docs import blocks


def test_the_worked_example_holds():
    [(_, code)] = blocks("docs/methods.md")
    names = {}
    exec(code, names)
    rows = {row.metric: row for row in names["report"].rows}
    assert (rows["psi"].value, rows["seasonal_psi"].value) == pytest.approx((2.0, 2.6), abs=0.05)
    assert (rows["level"].watch, rows["level"].alert) == pytest.approx((2.5, 4), abs=0.3)
