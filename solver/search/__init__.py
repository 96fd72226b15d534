"""The search for the cheapest plan of one call-graph component, in a given op order.

flow -> partial_insertion -> contraction -> labelling -> elimination -> ilp -> resolve
"""
