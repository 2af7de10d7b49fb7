"""Read the files that people write, and say exactly where and how one is wrong."""
