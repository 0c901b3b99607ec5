"""Transformer encoders, for fine-tuning and for serving."""
