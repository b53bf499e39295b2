PYTHON ?= python3
# A package index to take torch from, such as PyTorch's CPU one. Empty means pip's own.
TORCH_INDEX_URL ?=

BIN := .venv/bin
INSTALLED := .venv/.installed
DEV_INSTALLED := .venv/.dev-installed
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PROTOC := $(BIN)/python -m grpc_tools.protoc --proto_path=protos protos/villus/v1/*.proto
DEMO := build/demo

.PHONY: install demo test lint bench protos lock browser

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(if $(TORCH_INDEX_URL),$(PIP_INSTALL) --index-url $(TORCH_INDEX_URL) torch)
	$(PIP_INSTALL) --editable .
	touch $@

$(DEV_INSTALLED): $(INSTALLED)
	$(PIP_INSTALL) --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	rm -rf $(DEMO)
	$(BIN)/python -m villus_training.synthetic $(DEMO)/cohort
	$(BIN)/villus train $(DEMO)/cohort/cohort.csv --out $(DEMO)/model --arch paper-cnn \
		--target-mpp 1 --tile 272x224 --crop 200 --crops-per-tile 1 --epochs 3 --folds 3
	$(BIN)/villus analyze $(DEMO)/cohort/unseen.tiff --model $(DEMO)/model --out $(DEMO)/result

test: $(DEV_INSTALLED) browser
	$(BIN)/pytest

# The report tests use the Chromium on PATH, or else Playwright's own.
browser: $(DEV_INSTALLED)
	@command -v chromium >/dev/null \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium >/dev/null && command -v chromium; } \
		|| $(BIN)/playwright install chromium

lint: $(DEV_INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint
	rm -rf build/protos && mkdir -p build/protos
	$(PROTOC) --python_out=build/protos --pyi_out=build/protos
	diff -r -x __init__.py -x __pycache__ build/protos/villus/v1 services/villus/v1

bench: $(DEV_INSTALLED)
	$(BIN)/python -m benchmarks $(ONLY)

protos: $(DEV_INSTALLED)
	$(PROTOC) --python_out=services --pyi_out=services

lock: $(DEV_INSTALLED)
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt
