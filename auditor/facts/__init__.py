"""Facts: what is true of a simulated process, in the terms that rules select by. A fact holds no verdict."""
