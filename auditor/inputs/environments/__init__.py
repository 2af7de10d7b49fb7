"""Installed software: conda prefixes, virtual environments and system roots, and the programs that host plug-ins."""
