# A collision checker whose own kernel reads a volume, built against the installed package.
#
#   cmake -S examples/collision -B /tmp/collision -DCMAKE_PREFIX_PATH=/where/it/is/installed \
#         -DCMAKE_CUDA_ARCHITECTURES=90
#   cmake --build /tmp/collision && ctest --test-dir /tmp/collision --verbose
#
# The architectures must be among those that the package was built for.

cmake_minimum_required(VERSION 3.25)
project(collision CXX CUDA)

find_package(tsdf_fuse REQUIRED)
if(NOT TARGET tsdf::device)
  message(FATAL_ERROR "This tsdf_fuse has no CUDA code. Build it with -DTSDF_USE_CUDA=ON.")
endif()

# The kernel in a program.
add_executable(collision main.cpp checker.cu)
set_target_properties(collision PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_libraries(collision PRIVATE tsdf::device)

# The kernel in a shared library, and with fast math, which changes no bit of a sample.
add_library(checker SHARED checker.cu)
set_target_properties(checker PROPERTIES CUDA_SEPARABLE_COMPILATION ON WINDOWS_EXPORT_ALL_SYMBOLS ON)
target_compile_options(checker PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--use_fast_math>)
target_link_libraries(checker PRIVATE tsdf::device)

add_executable(collision_shared main.cpp)
target_link_libraries(collision_shared PRIVATE checker tsdf::volume)

enable_testing()
foreach(program collision collision_shared)
  add_test(NAME ${program} COMMAND ${program})
  set_tests_properties(${program} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
