"""Every method, and the registry that names them."""
