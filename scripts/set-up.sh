#!/usr/bin/env bash
# Makes the environment that `make demo` and `make test` run in: scripts/set-up.sh FOLDER REQUIREMENT
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$1 requirement=$2 tools=$PWD/.tools version=$(<.python-version)
uv=$tools/uv/bin/uv
export UV_SYSTEM_CERTS=${UV_SYSTEM_CERTS:-true}

pinned() { grep -o "^$1==[^ ]*" constraints.txt; }

# Three of nerfstudio's libraries are built from source, and Triton compiles against Python too.
has_headers() {
    "$1" -c 'import pathlib, sys, sysconfig; sys.exit(not pathlib.Path(sysconfig.get_path("include"), "Python.h").exists())'
}

find_python() {
    local found
    if found=$("$uv" python find --system --no-project "$version" 2>/dev/null) && has_headers "$found"; then
        echo "$found"
    elif command -v micromamba >/dev/null; then
        echo "Getting Python $version from conda-forge." >&2
        [ -x "$tools/python/bin/python" ] || micromamba create -qy -p "$tools/python" -c conda-forge "python=$version" >&2
        echo "$tools/python/bin/python"
    else
        echo "Downloading Python $version." >&2
        "$uv" python install --no-bin "$version" >&2 && "$uv" python find --system --managed-python "$version"
    fi
}

if [ ! -x "$uv" ]; then
    echo "Installing uv, the package installer, in .tools."
    (cd / && "${PYTHON:-python3}" -m venv "$tools/uv")  # Here, pyenv would insist on .python-version.
    "$tools/uv/bin/python" -m pip install -q "$(pinned uv)"
fi

if [ -e "$venv/pyvenv.cfg" ] && [[ $("$venv/bin/python" -V 2>&1) != "Python $version".* ]]; then
    aside=$venv-$(date +%Y%m%d-%H%M%S)
    echo "$venv does not run Python $version. It is now $aside, which you can delete."
    mv "$venv" "$aside"
fi
if [ ! -e "$venv/pyvenv.cfg" ]; then
    python=$(find_python)
    "$uv" venv --seed --no-project --python "$python" "$venv"
fi

echo "Installing PyTorch, nerfstudio and the rest in $venv. The first time, this downloads about 4 GB,"
echo "builds three libraries from source and compiles Python's bytecode, which takes several minutes."
install=("$uv" pip install --python "$venv/bin/python" --constraints constraints.txt --compile-bytecode)
"${install[@]}" --editable "$requirement"

# nerfstudio brings two OpenCV packages that share one folder, so an installer can leave some files of each.
"${install[@]}" -q --no-deps --reinstall opencv-python
if [[ $requirement == *dev* ]]; then
    "${install[@]}" -q --no-deps --target "$venv/other-opencv" opencv-python-headless
fi
