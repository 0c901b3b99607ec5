"""The steps of project.yml. Each runs as `python -m scripts.NAME`."""
