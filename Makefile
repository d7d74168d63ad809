PYTHON ?= python3
VENV ?= .venv
BIN = $(abspath $(VENV))/bin
export PYTHON
export PATH := $(BIN):$(abspath .tools/node/bin):$(PATH)

# A C++ compiler builds three of nerfstudio's libraries. Its OpenCV, Open3D and PyMeshLab load the lib packages, and
# ns-render calls ffmpeg.
SYSTEM_PACKAGES = g++ python3-venv ffmpeg libegl1 libgl1 libglib2.0-0 libudev1 libusb-1.0-0 libx11-6
test install: SYSTEM_PACKAGES += chromium firefox-esr
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
SET_UP = pyproject.toml constraints.txt .python-version scripts/set-up.sh splatcore/ns/compat/hook.pth
PLAYER = splatcore/publish/splat-player.js

.PHONY: demo test test-installs install system node constraints

demo: $(VENV)/installed $(PLAYER)
	$(BIN)/python examples/demo.py demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd web && npm test
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

test-installs: install
	$(BIN)/pytest tests/fresh_installs.py

install: $(VENV)/installed-dev $(PLAYER)

system:
	@if ! command -v apt-get >/dev/null; then \
		echo "No apt-get here. Make sure that you have the equivalents of: $(SYSTEM_PACKAGES)"; \
	elif ! LC_ALL=C apt-get -s install --no-upgrade $(SYSTEM_PACKAGES) 2>/dev/null | grep -q ' 0 newly installed'; then \
		echo "Installing what is missing of: $(SYSTEM_PACKAGES)"; \
		$(SUDO) apt-get update -q && $(SUDO) apt-get install -qy --no-upgrade $(SYSTEM_PACKAGES); \
	fi

$(VENV)/installed: $(SET_UP) | system node
	@scripts/set-up.sh $(VENV) .
	@touch $@

$(VENV)/installed-dev: $(SET_UP) | system node
	@scripts/set-up.sh $(VENV) '.[dev]'
	@touch $@ $(VENV)/installed

node:
	@scripts/find-node.sh

web/node_modules: web/package-lock.json | node
	cd web && npm ci && touch node_modules

$(PLAYER): web/node_modules web/build.ts $(shell find web/src -type f)
	cd web && npm run build -- ../$@

# Moves every library to the latest release that the others allow.
constraints:
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --python $(BIN)/python --upgrade --no-header --no-annotate -o constraints.txt
