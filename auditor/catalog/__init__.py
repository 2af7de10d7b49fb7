"""What the YAML files hold: rules, runtime signatures, symbol families and load profiles."""
