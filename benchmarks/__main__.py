"""`python -m benchmarks [NAME...]`"""

import argparse
import importlib

DEFAULT = ["prediction", "reading", "commands", "services", "peers", "colon", "colon_cnn"]

parser = argparse.ArgumentParser(description="The default is all of them.")
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(DEFAULT))
for name in parser.parse_args().names or DEFAULT:
    print(f"\n== {name}", flush=True)
    importlib.import_module(f"benchmarks.{name}").run()
