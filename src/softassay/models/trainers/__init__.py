"""Trainers move a flat weight vector downhill. They know no network."""
