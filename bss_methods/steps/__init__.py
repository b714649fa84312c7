"""The steps that methods share. Arrays are `Blocks`, with these axes before the lanes:

signals (blocks, channels, frames, 2)      powers, weights (blocks, sources, frames)
matrices (blocks, rows, columns, 2)        bases (blocks, sources, bases)
"""
