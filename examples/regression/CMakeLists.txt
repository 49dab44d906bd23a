# Regression tests for your own project: each case of suite.yaml becomes a CTest test.
#
#   cmake -S examples/regression -B /tmp/regression -Dtsdf_fuse_ROOT=PREFIX_OF_THE_INSTALLATION
#   ctest --test-dir /tmp/regression --output-on-failure

cmake_minimum_required(VERSION 3.25)
project(regression NONE)
enable_testing()

find_package(tsdf_fuse REQUIRED COMPONENTS fuse)
tsdf_add_suite(suite.yaml)
