# Fuses a dataset as the program does, and writes a textured model and its picture.
#
#   cmake -S examples/dataset -B /tmp/dataset -DCMAKE_PREFIX_PATH=/where/it/is/installed
#   cmake --build /tmp/dataset && /tmp/dataset/dataset path/to/recording

cmake_minimum_required(VERSION 3.25)
project(dataset CXX)

find_package(tsdf_fuse REQUIRED COMPONENTS pipeline)

add_executable(dataset main.cpp)
target_link_libraries(dataset PRIVATE tsdf::pipeline)

enable_testing()
add_test(NAME dataset COMMAND dataset ${CMAKE_CURRENT_SOURCE_DIR}/../../data/room)
