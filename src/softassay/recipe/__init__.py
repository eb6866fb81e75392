"""Everything that the user decides, as typed and validated objects."""
