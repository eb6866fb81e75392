"""Files and databases in, tables out, with an account of all that was not used."""
