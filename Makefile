PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
# One thread for each of the test processes, whose models are tiny.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1
PYTEST := pytest --numprocesses 2 --dist loadfile --durations 10
EXTRAS := documents,onnx,pretrained,serve,tensorboard,tflite
OLDEST := $(VENV)/oldest
# A selection that exercises the requirements, in a fraction of the whole suite's time.
OLDEST_TESTS := tests/layers tests/models tests/text tests/test_compat.py tests/test_storage.py \
	tests/test_stored_formats_2.py tests/deployment/test_runtimes.py \
	tests/deployment/test_saved_model.py tests/runtime/test_sentence_vectorizer.py \
	tests/scoring/test_download.py tests/scoring/test_evaluation.py \
	tests/scoring/test_report_page.py tests/scoring/test_retrieval.py \
	tests/search/test_columns.py tests/search/test_duplicates.py tests/search/test_queries.py \
	tests/search/test_formats.py tests/search/table tests/search/server/test_routes.py

.PHONY: demo test test-all test-oldest lint reference benchmark

demo: $(VENV)/.installed
	$(BIN)/skipthought demo

test: $(VENV)/.installed-dev
	$(ONE_THREAD) $(BIN)/$(PYTEST) -m "not slow"

test-all: $(VENV)/.installed-dev
	$(ONE_THREAD) $(BIN)/$(PYTEST)
	$(MAKE) test-oldest

# In an environment of its own, with the oldest release that setup.cfg allows of each requirement.
test-oldest: $(VENV)/.installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(OLDEST)
	$(BIN)/uv pip install --quiet --python $(OLDEST) --resolution lowest-direct \
		--only-binary :all: --no-binary promise --no-binary skipthought-tf --editable '.[$(EXTRAS)]'
	$(BIN)/uv pip install --quiet --python $(OLDEST) httpx hypothesis openai openpyxl pytest-xdist
	$(ONE_THREAD) $(OLDEST)/bin/$(PYTEST) -m "not slow" $(OLDEST_TESTS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(VENV)/.installed-dev
	$(BIN)/python docs/make_reference.py

benchmark: $(VENV)/.installed
	$(INSTALL) --editable '.[benchmark]'
	$(BIN)/python benchmarks/run.py $(BOOKS) $(DATA)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.cfg constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[serve]'
	touch $@

# uv, because pip would spend a third of CI's time here.
$(VENV)/.installed-dev: setup.cfg constraints.txt | $(BIN)/pip
	$(INSTALL) uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt \
		--editable '.[dev,$(EXTRAS)]'
	touch $@ $(VENV)/.installed
