"""The folders that the Machine Learning for Trading case studies write, as one table with roles."""

from driftgauge.contrib.ml4t.paths import is_case_study
from driftgauge.contrib.ml4t.read import CaseStudy, read_case_study

__all__ = ["CaseStudy", "is_case_study", "read_case_study"]
