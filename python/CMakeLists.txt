# pip builds this folder through pyproject.toml. To build and test it in a build tree, as CI does,
# install python3-dev, python3-venv, python3-numpy, python3-open3d and python3-pil, and then:
#
#   /usr/bin/python3 -m venv --system-site-packages build/python-tools
#   build/python-tools/bin/pip install -r tests/python/requirements.txt
#   cmake --preset release -DTSDF_BUILD_PYTHON=ON -DPython_EXECUTABLE=$PWD/build/python-tools/bin/python
#
# The package is then in build/release/python, and ctest tests it. Only the install component
# `python` holds it, which `cmake --install` and CPack leave out.
