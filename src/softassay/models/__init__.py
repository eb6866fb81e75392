"""Networks, trainers, linear and tree models. Arrays only: no files, no times."""
