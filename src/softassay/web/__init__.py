"""HTTP routes, the operator page and the workbench."""
