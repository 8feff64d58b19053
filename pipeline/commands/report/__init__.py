"""Reports on a run, a dataset, grades or a benchmark: as tables, as JSON and as a page."""

from pipeline.commands.report.reports import Report, benchmark_report, page_location, report

__all__ = ["Report", "benchmark_report", "page_location", "report"]
