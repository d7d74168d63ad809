PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

# nerfstudio's OpenCV, Open3D and PyMeshLab load these libraries, and ns-render calls ffmpeg.
SYSTEM_PACKAGES = ffmpeg libegl1 libgl1 libglib2.0-0 libudev1 libusb-1.0-0 libx11-6
test: SYSTEM_PACKAGES += chromium
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: demo test install system

demo: install
	$(VENV)/bin/python examples/demo.py demo

test: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	$(VENV)/bin/pytest --numprocesses 2 --dist loadgroup

install: system $(VENV)/installed

system:
	@if ! command -v apt-get >/dev/null; then \
		echo "No apt-get here. Make sure that you have the equivalents of: $(SYSTEM_PACKAGES)"; \
	elif ! LC_ALL=C apt-get -s install --no-upgrade $(SYSTEM_PACKAGES) 2>/dev/null | grep -q ' 0 newly installed'; then \
		$(SUDO) apt-get update -q && $(SUDO) apt-get install -qy --no-upgrade $(SYSTEM_PACKAGES); \
	fi

$(VENV)/installed: pyproject.toml
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install -q -e '.[dev]'
	touch $@
