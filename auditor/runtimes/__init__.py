"""Recognise the numerical runtimes in a process, and work out how they will really run."""
