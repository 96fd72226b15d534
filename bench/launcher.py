"""Runs a command, and prints its seconds and peak bytes. Arguments: a number of cores, then the command.

Linux starts a child's peak at its parent's, so the benchmark, which is large, cannot be that parent.
"""

import os
import sys
import time

if __name__ == "__main__":
    cores, *command = sys.argv[1:]
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])
    no_output = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ, file_actions=no_output), 0)
    print(time.perf_counter() - start, usage.ru_maxrss * 1024)
    sys.exit(os.waitstatus_to_exitcode(status))
