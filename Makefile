PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: setup demo test lint benchmark lock

setup: $(READY)

# --no-deps, because AllenNLP's own pins predate Python 3.11. The empty punkt folder keeps the `allennlp`
# command from downloading NLTK data that nothing here uses.
$(READY): requirements.txt setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	mkdir -p .venv/nltk_data/tokenizers/punkt
	touch $@

demo: $(READY)
	@echo "Training on a small invented, model-labelled corpus. The first run also compiles the search."
	$(BIN)/ncrft train fixtures/demo/train.conll --dev fixtures/demo/dev.conll -o runs/demo --epochs 30 --force
	$(BIN)/ncrft tag runs/demo fixtures/demo/test.conll --to conll | $(BIN)/ncrft score -
	echo "Nadia Okafor left Brightwater Mills for Lisbon on Friday." | $(BIN)/ncrft tag runs/demo

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest -q

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(READY)
	$(BIN)/python -m benchmarks.side_by_side $(ARGS)

# Needs uv.
lock:
	head -n 1 requirements.txt > requirements.new
	printf 'torch==2.14.1\ntorchvision==0.29.1\n' | uv pip compile --quiet --universal --python-version 3.11 \
		--no-header --no-annotate --extra dev --constraint - setup.cfg >> requirements.new
	printf 'allennlp==2.10.1\nallennlp-models==2.10.1\n' >> requirements.new
	mv requirements.new requirements.txt
