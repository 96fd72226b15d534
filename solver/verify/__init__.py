"""The verifier. It applies a plan as a compiler would, and follows the mode through the result.

It shares the lowered module and the wave rule with the search, and none of its reasoning.

applied -> graph -> states -> verdict, with cost for a right plan and trail for a wrong one
"""
