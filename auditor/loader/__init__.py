"""A model of the dynamic loader: which files it maps, in what order, and where each symbol binds."""
