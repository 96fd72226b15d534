"""What users call: the command line, the HTTP routes, batch runs and the viewer."""
