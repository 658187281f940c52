PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test test-all lint reference benchmark

demo: $(VENV)/.installed
	$(BIN)/skipthought demo

# One thread for each of the test processes, whose models are tiny.
test: SELECT := -m "not slow"
test test-all: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 \
		$(BIN)/pytest --numprocesses 2 --dist loadfile --durations 10 $(SELECT)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(VENV)/.installed-dev
	$(BIN)/python docs/make_reference.py

benchmark: $(VENV)/.installed
	$(INSTALL) --editable '.[benchmark]'
	$(BIN)/python benchmarks/run.py $(BOOKS)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.cfg constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[serve]'
	touch $@

# uv, because pip would spend a third of CI's time here.
$(VENV)/.installed-dev: setup.cfg constraints.txt | $(BIN)/pip
	$(INSTALL) uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt \
		--editable '.[dev,onnx,pretrained,serve,tensorboard,tflite]'
	touch $@ $(VENV)/.installed
