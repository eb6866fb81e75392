"""The live service's HTTP API."""
