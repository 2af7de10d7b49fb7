"""Plan a repair by simulation, and write a copy that is known to follow the plan."""
