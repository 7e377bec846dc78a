# Each goal installs the Debian or Ubuntu packages and the virtual environment that it needs.
PYTHON ?= python3
PYTHON312 ?= PYENV_VERSION=3.12 python3.12
VENV := .venv
BIN := $(VENV)/bin
NATIVE := build/native
PEERS := build/peers
BUNDLE := build/gpu-bundle
WHEEL := build/wheel
ENVS := build/trainers
TRAINERS ?= $(basename $(notdir $(wildcard requirements/trainers/*.txt)))
# It shares one copy of torch among the environments.
UV = $(BIN)/uv --quiet --cache-dir $(ENVS)/downloads

SOURCES = $(shell find benchmarks examples include lib python tests tools -name '*.[ch]pp' -o -name '*.cu')
INSTALL = $(BIN)/pip install --quiet --no-build-isolation --no-deps . -Cbuild-dir=$(NATIVE)
RUNTIME_WHEEL = $(WHEEL)/venv/bin/pip wheel --quiet --no-build-isolation --no-deps . \
  -Cbuild-dir=$(WHEEL)/native -Ccmake.define.DLCACHE_COMPILER=OFF

# clang-tidy's arguments for each of the project's C++ files that a build folder compiles.
compiled = sed -n 's|^ *"file": "$(CURDIR)/\([a-z].*\.cpp\)".*|-p $(1) \1|p' \
  $(1)/compile_commands.json | sort -u

.PHONY: demo test test-integrations trainers lint format bench gpu-bundle packages develop libtorch clean
.DELETE_ON_ERROR:

demo: $(VENV)/demo.installed
	@echo "Compiling dlcache, which takes a few minutes the first time"
	$(INSTALL) -Ccmake.define.DLCACHE_DEVELOPER=OFF
	$(BIN)/python examples/demo.py $(if $(DATA),"$$DATA")

test: develop libtorch
	ctest --test-dir $(NATIVE) --output-on-failure --no-tests=error
	$(BIN)/pytest
	$(BIN)/pytest tests/integrations/ultralytics

test-integrations: trainers
	@failed=; for trainer in $(TRAINERS); do \
	  $(ENVS)/$$trainer/bin/pytest tests/integrations/$$trainer || failed="$$failed $$trainer"; done; \
	  test -z "$$failed" || { echo "failed:$$failed"; exit 1; }

lint: develop libtorch
	@$(BIN)/clang-format --dry-run --Werror $(SOURCES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python tools/check_layers.py
	@echo clang-tidy; { $(call compiled,build/libtorch); $(call compiled,$(NATIVE)); } | \
	  xargs -L 1 -P "$$(nproc)" $(BIN)/clang-tidy --quiet

format: $(VENV)/develop.installed
	@$(BIN)/clang-format -i $(SOURCES)
	$(BIN)/ruff format

# ARGS takes the options of `python -m benchmarks --help`.
bench: TRAINERS = ultralytics deeplabcut rastervision
bench: develop $(PEERS)/installed
	$(MAKE) trainers TRAINERS="$(TRAINERS)"
	$(BIN)/python -m benchmarks "$${DATA:?name a folder of datasets: make bench DATA=folder}" $(ARGS)

gpu-bundle: $(WHEEL)/installed
	rm -rf $(BUNDLE) $(WHEEL)/*.whl
	$(RUNTIME_WHEEL) -w $(WHEEL) -Ccmake.define.DLCACHE_CUDA=ON
	PATH="$(CURDIR)/$(WHEEL)/venv/bin:$$PATH" auditwheel repair --strip -w $(BUNDLE) $(WHEEL)/*.whl
	cp tools/gpu_check.py tests/python/test_gpu.py tests/python/samples.py $(BUNDLE)
	cp benchmarks/gpu.py $(BUNDLE)/benchmark.py
	@du -sh $(BUNDLE)

clean:
	rm -rf build $(VENV)

develop: $(VENV)/develop.installed
	@echo "Compiling dlcache and its tests"
	$(INSTALL) -Ccmake.define.DLCACHE_DEVELOPER=ON

# An environment for each trainer, with this dlcache in it. leech needs Python 3.12.
trainers: develop $(TRAINERS:%=$(ENVS)/%/installed) $(if $(filter leech,$(TRAINERS)),$(WHEEL)/installed)
	rm -rf $(ENVS)/wheels
	$(if $(filter leech,$(TRAINERS)),$(RUNTIME_WHEEL) -w $(ENVS)/wheels)
	$(BIN)/pip wheel --quiet --no-build-isolation --no-deps . -w $(ENVS)/wheels -Cbuild-dir=$(NATIVE)
	for trainer in $(TRAINERS); do $(UV) pip install --python $(ENVS)/$$trainer --reinstall --no-deps \
	  --no-index --find-links $(ENVS)/wheels dlcache || exit; done

# As a user builds it: against an installed copy of the library.
libtorch: develop
	cmake --install $(NATIVE) --component library --prefix build/installed > /dev/null
	cmake -S examples/libtorch -B build/libtorch -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
	  -DCMAKE_PREFIX_PATH="$(CURDIR)/build/installed" -DTORCH="$$(echo "$(CURDIR)/$(VENV)"/lib/*/site-packages/torch)"
	cmake --build build/libtorch

packages:
	@tools/install-packages requirements/debian.txt

$(BIN)/pip: | packages
	$(PYTHON) -m venv $(VENV)

$(VENV)/develop.installed: $(VENV)/demo.installed

$(VENV)/%.installed: requirements/%.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -r requirements/$*.txt
	@touch $@

$(WHEEL)/installed: requirements/bundle.txt | packages
	$(PYTHON312) -m venv $(WHEEL)/venv
	$(WHEEL)/venv/bin/pip install --quiet -r $<
	@touch $@

$(PEERS)/installed: requirements/peers.txt | packages
	@tools/install-packages requirements/debian-peers.txt
	$(PYTHON) -m venv $(PEERS)
	grep -v '^#' $< | while read -r peer; do \
	  $(PEERS)/bin/pip install --quiet $$peer || echo "left out: $$peer"; done
	@touch $@

$(ENVS)/%/installed: requirements/trainers/%.txt | $(VENV)/develop.installed
	$(if $(filter leech,$*),$(PYTHON312),$(PYTHON)) -m venv --without-pip $(@D)
	$(UV) pip install --python $(@D) -r $<
	@touch $@
