"""The default methods, which adapt to the problem as they go.

Those for bits, reals and mixed genomes are each several *searchers* that take turns. Every searcher
has a clock, which advances by its evaluations divided by its share, and the one whose clock is
earliest makes the next brood. The three methods differ in how a searcher earns its share.
"""
