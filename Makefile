PYTHON ?= python3
# A package index to take torch from, such as PyTorch's CPU one. Empty means pip's own.
TORCH_INDEX_URL ?=

BIN := .venv/bin
INSTALLED := .venv/.installed
DEV_INSTALLED := .venv/.dev-installed
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
GOOGLE_PROTOS := build/googleapis/google
API_BASELINE := protos/baseline.binpb
PROTOC := PATH=$(BIN):$$PATH $(BIN)/python -m grpc_tools.protoc -Iprotos -Ibuild/googleapis
generate = $(PROTOC) --python_out=$(1) --pyi_out=$(1) protos/villus/v1/*.proto \
	&& $(PROTOC) --grpc_python_out=$(1) --mypy_grpc_out=quiet,only_sync:$(1) protos/villus/v1/*_service.proto
DEMO := build/demo

.PHONY: install demo test lint bench soak stack protos api-baseline lock browser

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
		--target-mpp 1 --tile 272x224 --crop 200 --crops-per-tile 1 --epochs 3 --folds 3 --cache $(DEMO)/cache
	$(BIN)/villus analyze $(DEMO)/cohort/unseen.tiff --model $(DEMO)/model --out $(DEMO)/result

test: $(DEV_INSTALLED) browser
	$(BIN)/pytest

# The report tests use the Chromium on PATH, or else Playwright's own.
browser: $(DEV_INSTALLED)
	@command -v chromium >/dev/null \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium >/dev/null && command -v chromium; } \
		|| $(BIN)/playwright install chromium

stack: $(DEV_INSTALLED)
	$(BIN)/python -m tests.stack $(MODEL)

soak: $(DEV_INSTALLED)
	$(BIN)/pytest tests/service/test_soak.py --soak-jobs 200 --timeout 3000 --capture no

lint: $(GOOGLE_PROTOS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint
	$(BIN)/buf breaking protos --against $(API_BASELINE)
	rm -rf build/protos && mkdir -p build/protos
	$(call generate,build/protos)
	diff -r -x __init__.py -x __pycache__ build/protos/villus/v1 services/villus/v1

bench: $(DEV_INSTALLED)
	$(BIN)/python -m benchmarks $(ONLY)

protos: $(GOOGLE_PROTOS)
	$(call generate,services)

# Moves the API that `buf breaking` guards up to today's, unless today's breaks it.
api-baseline: $(GOOGLE_PROTOS)
	[ ! -f $(API_BASELINE) ] || $(BIN)/buf breaking protos --against $(API_BASELINE)
	$(BIN)/buf build protos --exclude-source-info --output $(API_BASELINE)

# Google's package ships its protos, with one of them renamed.
$(GOOGLE_PROTOS): $(DEV_INSTALLED)
	rm -rf $@ && mkdir -p $@/api $@/rpc $@/longrunning
	cd .venv/lib/python*/site-packages/google \
		&& cp api/annotations.proto api/client.proto api/field_behavior.proto api/http.proto \
			api/launch_stage.proto "$(CURDIR)/$@/api" \
		&& cp rpc/status.proto "$(CURDIR)/$@/rpc" \
		&& cp longrunning/operations_proto.proto "$(CURDIR)/$@/longrunning/operations.proto"

lock: $(DEV_INSTALLED)
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt
	$(BIN)/uv pip compile pyproject.toml --constraint constraints.txt --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file services/requirements.txt
