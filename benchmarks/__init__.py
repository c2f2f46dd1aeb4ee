"""Every figure in the docs comes from here: `make bench` and `make papers`."""
