"""The names of output files."""

RESULT = "result.json"
REPORT = "report.html"
CASE_PATTERNS = (RESULT, REPORT, "slide-[0-9]*.geojson")

VALIDATION_PAGE = "validation.html"
VALIDATION_TABLE = "validation.csv"
EVALUATION_PAGE = "evaluation.html"
EVALUATION_TABLE = "evaluation.csv"
EVALUATION = "evaluation.json"
