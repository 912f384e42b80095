# Needs only Python 3.11+ and make. Everything is installed into .tools and .venv.
PYTHON ?= python3
WORKERS ?= 3
UV := .tools/bin/uv
BIN := .venv/bin
READY := .venv/.ready
PROTOC := PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m grpc_tools.protoc -Iproto
GENERATE = $(PROTOC) proto/*.proto --python_out=$(1) --pyi_out=$(1) && $(PROTOC) proto/karmada.proto \
	--python_betterproto2_opt=client_generation=async --python_betterproto2_out=$(1)

.PHONY: setup compiled demo test lint proto bench differential soak fuzz interop image-test

setup: $(READY)

# As an installed package is, even where PYTHONDONTWRITEBYTECODE is set. The programs are started many times.
compiled: $(READY)
	@$(BIN)/python -m compileall -q cli contract estimator kube proto sandbox scheduler

demo: $(READY)
	@$(BIN)/berth demo examples $(if $(filter-out 0,$(KEEP)),--keep)

# Most tests wait on servers, so three workers suit even two cores. WORKERS=0 runs them in one process.
test: compiled
	$(BIN)/pytest -n $(WORKERS) --dist worksteal $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@fresh=$$(mktemp -d) && $(call GENERATE,$$fresh) 2>/dev/null && diff -r -x __pycache__ $$fresh proto/berth_proto/generated; \
		status=$$?; rm -r $$fresh; [ $$status = 0 ] || echo "Generated code is stale: run make proto"; exit $$status

proto: $(READY)
	rm -rf proto/berth_proto/generated && mkdir proto/berth_proto/generated
	$(call GENERATE,proto/berth_proto/generated)

# KARMADA=<folder of Karmada's binaries> adds the comparison.
bench: compiled
	$(BIN)/python -m bench $(if $(KARMADA),--karmada $(KARMADA)) $(ARGS)

differential: $(READY)
	BERTH_DIFFERENTIAL_CASES=500 $(BIN)/pytest -s tests/e2e/test_differential.py tests/e2e/test_differential_storage.py

soak: $(READY)
	BERTH_SOAK_SECONDS=600 $(BIN)/pytest -s tests/e2e/test_soak.py

fuzz: $(READY)
	BERTH_FUZZ_CASES=20000 $(BIN)/pytest tests/unit -o python_files=test_fuzz.py $(ARGS)

# Scenarios in a whole Karmada control plane. docs/testing.md explains the variables.
interop: compiled
	$(if $(and $(KARMADA),$(KARMADA_SRC)),,$(error Set KARMADA to a folder of Karmada's programs, and KARMADA_SRC to its source tree))
	BERTH_KARMADA="$(KARMADA)" BERTH_KARMADA_SRC="$(KARMADA_SRC)" BERTH_SIDE="$(SIDE)" BERTH_RELEASED="$(RELEASED)" \
		$(BIN)/python -m berth_sandbox.network $(BIN)/pytest -o testpaths=tests/interop -v -rfEs $(ARGS)

# BASE=<image> builds on that. Without it, on a stand-in made from Debian's packages.
image-test: $(READY)
	BERTH_IMAGE_BASE="$(or $(BASE),stand-in)" $(BIN)/pytest tests/e2e/test_image.py $(ARGS)

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

$(READY): pyproject.toml uv.lock | $(UV)
	$(UV) sync --frozen --python $(PYTHON)
	@touch $@
