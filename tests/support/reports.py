def rows_of(comparison):
    """What became of each old label in the user's own text."""
    return {row.label: row for row in comparison.retention}
