"""Seeded fuzzers, of model files and of tables. Each input must end in a result or a clear error.

    cd tests && python -m fuzzing model_files:0:5000 tables:0:1000

runs the cases with those seeds, and prints the ones that fail.
"""
