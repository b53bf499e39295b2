"""`python -m benchmarks [NAME...]`"""

import argparse
import importlib

DEFAULT = ["prediction", "reading", "commands", "services"]
ON_REQUEST = ["colon"]

parser = argparse.ArgumentParser(description=f"The default is: {' '.join(DEFAULT)}")
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(DEFAULT + ON_REQUEST))
for name in parser.parse_args().names or DEFAULT:
    print(f"\n== {name}", flush=True)
    importlib.import_module(f"benchmarks.{name}").run()
