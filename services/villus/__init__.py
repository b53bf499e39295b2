"""Villus: celiac disease and environmental enteropathy in duodenal biopsies."""
