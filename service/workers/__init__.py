"""Runs jobs in other processes, so that they use every core and a crash or a hang costs only one job."""
