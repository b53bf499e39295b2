"""Units, errors, tables, cohorts and stored formats, which every other package shares."""
