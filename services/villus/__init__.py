"""Villus: celiac disease and environmental enteropathy in duodenal biopsies."""

import os

__version__ = "0.1.0"

# Each reports to its maker unless this is set before anything imports it.
os.environ["BENTOML_DO_NOT_TRACK"] = "true"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
