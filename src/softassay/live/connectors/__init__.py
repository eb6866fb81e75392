"""The service's connections to the plant. Each package has a `connect` for its table of the site file."""
