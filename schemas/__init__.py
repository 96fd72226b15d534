"""The wire formats. Everything else depends on this package, and it depends on nothing."""
