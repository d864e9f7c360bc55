"""The command: parse, call, print.

`--help` imports every command's module, so those import NumPy and Numba only inside functions.
"""
