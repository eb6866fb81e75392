"""The search for set points."""
