"""Calls that have the arguments, results and exceptions of NumPy's or SciPy's own."""
