"""A model as HTML: a standalone page, or a fragment for a notebook."""

from mdlcode.report.page import render_notebook_view, render_report
from mdlcode.report.validation import render_validation

__all__ = ["render_notebook_view", "render_report", "render_validation"]
