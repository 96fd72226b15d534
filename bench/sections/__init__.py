"""The parts of the report. Each takes the inputs and yields its tables, which state their own method."""
