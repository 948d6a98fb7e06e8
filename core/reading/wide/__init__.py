"""The headers of a wide table, read as a variable and a time each.

``cells.wide_headers`` finds the number in a header. ``given`` matches the user's labels to headers, ``series`` puts the
two together and is the entry point, and ``report`` says what was read, and what may have been misread.
"""
