# `bentoml build services` packages the inference service. Models stay in the object store.
service: villus.inference.bento:Inference
include:
  - villus/**
exclude:
  - __pycache__/
python:
  requirements_txt: requirements.txt
  lock_packages: false
envs:
  - name: BENTOML_DO_NOT_TRACK
    value: "true"
