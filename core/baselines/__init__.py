"""The methods that IDAT is compared with, one file a family."""
