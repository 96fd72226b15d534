"""Analyses of one control-flow graph. Blocks are numbers in reverse postorder, and 0 is the entry."""
