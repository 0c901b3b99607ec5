"""Measurements of accuracy, speed and memory. docs/measurements.md has their results."""
