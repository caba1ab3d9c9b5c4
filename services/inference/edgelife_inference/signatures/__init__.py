"""Learns how each operation looks on a fresh edge, and sets every cut against that.

A *round* is all of one tool's cuts in one part. `learning` finds the round in a run of cuts,
`signature` holds it, and `placing` says which operation a cut is. `breaks` looks for a load that
has gone, and `trail` follows the load from round to round. `station` joins these for one tool.
"""
