"""What runs while IDAT Lab is being installed. It has a folder of its own, since pip puts that on Python's path."""
