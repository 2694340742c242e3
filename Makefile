PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO := demo-model
# The demo's base. Any spaCy pipeline will do, as in `make demo BASE=en_core_web_sm`.
BASE ?= dslim/bert-base-NER

.PHONY: demo test lint install

demo: install
	rm -rf $(DEMO)
	$(BIN)/spacy-crup learn $(BASE) assets/dishes.jsonl --output $(DEMO)
	$(BIN)/spacy-crup compare $(BASE) $(DEMO) assets/dishes_raw.txt

test: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
