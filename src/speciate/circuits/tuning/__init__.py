"""Fitting a netlist's values to a specification."""
