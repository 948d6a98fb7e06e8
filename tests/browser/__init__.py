"""A package, so that its tests can share a browser and a server that end with the last of them."""
