"""Kinds of genome, each with its operators."""
