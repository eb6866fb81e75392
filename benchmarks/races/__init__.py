"""The races of peers.py. Each is a function of its options that yields rows of the table."""
