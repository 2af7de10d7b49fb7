"""Read what the dynamic loader reads of an ELF file. Only this package touches pyelftools and LIEF."""
