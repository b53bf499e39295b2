"""Rewrites cohort tables."""

import csv


def read_rows(table):
    with table.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write_rows(table, rows, slides_in=None):
    rows = [row | {"path": slides_in / row["path"]} if slides_in else row for row in rows]
    with table.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return table
