"""The methods of other libraries. They can be compared, but not saved."""
