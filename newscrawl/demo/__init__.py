"""A small simulated news web that knows its own right answer, for the demo and the tests."""
