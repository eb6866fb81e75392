"""One-file HTML pages that open offline. They show results and work out none."""

from softassay.report.fit_page import write_report
from softassay.report.inspection_page import write_inspection

__all__ = ["write_inspection", "write_report"]
