"""Labelled rows, and their split into pilot and certified rows."""

from mdlcode.dataset.dataset import Dataset, Sample
from mdlcode.dataset.loader import load_dataset
from mdlcode.dataset.rows import LabelledRows

__all__ = ["Dataset", "LabelledRows", "Sample", "load_dataset"]
