"""The names of a case's output files."""

RESULT = "result.json"
REPORT = "report.html"
CASE_PATTERNS = (RESULT, REPORT, "slide-[0-9]*.geojson")
