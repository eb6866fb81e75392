"""The workbench: a page that fills a recipe, and shows what the library makes of it."""
