"""Initialising and training the component."""
