# The least that a project needs to use the installed library.
#
#   cmake -S examples/minimal -B /tmp/minimal -DCMAKE_PREFIX_PATH=/where/it/is/installed
#   cmake --build /tmp/minimal && ctest --test-dir /tmp/minimal --verbose

cmake_minimum_required(VERSION 3.25)
project(minimal CXX)

find_package(tsdf_fuse REQUIRED)

add_executable(minimal main.cpp)
target_link_libraries(minimal PRIVATE tsdf::volume)

enable_testing()
add_test(NAME minimal COMMAND minimal)
