"""Charts as plain dictionaries that plotly.js draws. They know nothing of the page they are on."""
