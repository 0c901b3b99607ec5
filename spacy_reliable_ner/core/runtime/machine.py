"""What the compiled kernels and the code that lays out their weights must agree on."""

LANES = 16  # floats in one of the kernels' vectors
INPUT_LIMIT = 8191  # what a row's largest input is rounded to
