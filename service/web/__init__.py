"""The HTTP service. A request passes `connection`, `exchange`, `routes` and `body`, then goes to a worker."""
