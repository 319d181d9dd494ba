"""Runs work in other processes: Python children, users' programs and Ray actors."""
