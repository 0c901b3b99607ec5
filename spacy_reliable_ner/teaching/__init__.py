"""Training a pipeline from annotations (`train`) or from a teacher (`distill`)."""

from .distilling import distill
from .training import train

__all__ = ["distill", "train"]
