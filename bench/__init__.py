"""`python -m bench [FOLDER...]` measures speed and plan quality, and prints Markdown tables.

It needs Linux and the `dev` extra. `sections` has a file for each part of the report, and `generated`
makes the inputs that no folder supplies.
"""
