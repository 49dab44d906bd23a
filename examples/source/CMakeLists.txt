# Feeds the frames of a camera of its own through tracking and fusing, and writes the mesh.
#
#   cmake -S examples/source -B /tmp/source -DCMAKE_PREFIX_PATH=/where/it/is/installed
#   cmake --build /tmp/source && /tmp/source/source

cmake_minimum_required(VERSION 3.25)
project(source CXX)

find_package(tsdf_fuse REQUIRED COMPONENTS pipeline)

add_executable(source main.cpp)
target_link_libraries(source PRIVATE tsdf::pipeline)

enable_testing()
add_test(NAME source COMMAND source)
