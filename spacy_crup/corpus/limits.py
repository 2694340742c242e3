"""Bounds far above real use, which keep a damaged file from exhausting the machine."""

#: Characters in one line of a text file, or in one record of a CSV file.
MAX_RECORD_CHARACTERS = 16_000_000
#: Columns in a file that has one token a row.
MAX_COLUMNS = 100
#: A compressed file may unpack to this many bytes, or to this multiple of its size if that is more.
UNPACKED_ALLOWANCE = 256 * 2**20
MAX_UNPACKED_RATIO = 200
#: The aliases of a YAML file may make it this many times as long.
MAX_ALIAS_RATIO = 20
#: Characters in one term of a term list.
MAX_TERM_CHARACTERS = 1000
