"""The service: connections, the store, and running sensors as readings come."""
