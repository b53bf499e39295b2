"""`villus cohort`"""

import shutil
from argparse import Namespace

from villus.cli.console import progress_bar, warn
from villus.core.cohort import read_cohort
from villus.core.errors import InputError
from villus.core.folders import prepare_folder, write_folder
from villus.core.messages import to_json
from villus.reports.cohort_report import cohort_report, table_one_csv, table_one_text
from villus_training.cohort_check import check_cohort

_PAGE = "table1.html"
_FILE_WIDTH = 200


def run(arguments: Namespace) -> None:
    cohort = read_cohort(arguments.cohort)
    if arguments.out:
        prepare_folder(arguments.out)
    check = check_cohort(cohort, progress_bar)
    if arguments.out:
        files = {"table1.csv": table_one_csv(check), _PAGE: cohort_report(check)}
        write_folder(arguments.out, files)
    if arguments.json:
        print(to_json(check), end="", flush=True)
    else:
        width = shutil.get_terminal_size(fallback=(_FILE_WIDTH, 0)).columns
        print(table_one_text(check, width), flush=True)
        if arguments.out:
            print(f"\nReport: {arguments.out / _PAGE}", flush=True)
    for warning in (*check.warnings, *check.audit.warnings):
        warn(warning)
    for finding in check.audit.findings:
        warn(f"the cohort is confounded, and its model would give no label. {finding}")
    if check.problems:
        problems = "\n  ".join(check.problems).removesuffix(".")
        raise InputError(f"training would stop.\n  {problems}", cohort.path)
