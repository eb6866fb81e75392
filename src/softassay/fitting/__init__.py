"""From a recipe to a sensor: splits, delays, models, replay and scores."""
