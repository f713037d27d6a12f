"""The folders that the Machine Learning for Trading case studies write, as one table with roles."""

from driftgauge.sources.case_study.layout import is_case_study
from driftgauge.sources.case_study.read import CaseStudy, read_case_study

__all__ = ["CaseStudy", "is_case_study", "read_case_study"]
