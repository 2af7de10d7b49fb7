"""Compile YAML rules, apply them to facts, and turn their matches into findings."""
