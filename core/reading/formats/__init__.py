"""From the bytes of a file, in any format, to a sheet of text cells: the first stage of reading.

``opening`` detects the format, and is the entry point. ``sheet`` holds the result.

- Text goes through ``decoding`` (the encoding), ``delimited`` (the separator) and ``table_rows`` (which rows are the
  table), which has ``splitting`` cut the rows into cells.
- A binary format goes through ``reader_process`` to ``binary_readers``, in a child process, and from there to
  ``workbooks``, ``stata_spss_sas`` or ``r``. ``display_formats`` says which of their numbers are times, and
  ``cell_text`` writes numbers and dates as text.

To add a binary format, give it a constant in ``format_names``, a row in ``opening._SIGNATURES`` and a branch in
``binary_readers._read``, which returns a ``typed_sheet`` or ``frame_sheet`` of what the format's library reads.
"""
