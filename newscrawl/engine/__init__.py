"""The harvest loop, its workers, and the runtimes that they run in."""
