"""What users call: the command line, the HTTP routes, batch runs and the viewer."""

import os

# NumPy otherwise starts a thread a core as it loads. That slows every start, and the planner's
# parallelism is a process a core. It is set here because every entry point passes this file first.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
