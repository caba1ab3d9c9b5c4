"""Learns how each operation looks on a fresh edge, and sets every cut against that.

A *round* is all of one tool's cuts in one part. `station` puts a tool's cuts together from their
pieces, while `breaks` looks for a load that has gone. `matching` gathers whole cuts into rounds:
`learning` finds the round in a run of cuts, `signature` holds it, and `placing` says which
`operation` a cut is. `judging` then follows the load from round to round, along its `trail`:
`steps` finds chips and changes there, and `life_used` says how worn the edge is.
"""
