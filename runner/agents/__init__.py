"""One adapter per client: a command line in, one outcome out."""
