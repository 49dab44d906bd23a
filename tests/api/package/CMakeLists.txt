# A project without CUDA code, on a machine with another toolkit than the package's.
cmake_minimum_required(VERSION 3.25...4.1)
project(package LANGUAGES CXX)
enable_testing()

list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_SOURCE_DIR}/other_toolkit)
if(USES_TOOLKIT)
  find_package(CUDAToolkit)
endif()
find_package(tsdf_fuse REQUIRED COMPONENTS volume OPTIONAL_COMPONENTS device)
if(NOT tsdf_fuse_volume_FOUND OR tsdf_fuse_device_FOUND)
  message(FATAL_ERROR "Only the component 'volume' should be found.")
endif()
find_package(tsdf_fuse REQUIRED ${ALSO_NEEDS})

file(CONFIGURE OUTPUT thrower.cpp CONTENT [[
#include <tsdf/volume.h>
void makeBadVolume() { tsdf::Volume volume({-1}); }
]])
file(CONFIGURE OUTPUT catcher.cpp CONTENT [[
#include <tsdf/errors.h>
void makeBadVolume();
int main() {
  try {
    makeBadVolume();
  } catch (const tsdf::InputError&) {
    return 0;
  }
  return 1;
}
]])
add_library(thrower SHARED thrower.cpp)
target_link_libraries(thrower PRIVATE tsdf::volume)
set_target_properties(thrower PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS ON)
add_executable(catcher catcher.cpp)
target_include_directories(catcher PRIVATE
  $<TARGET_PROPERTY:tsdf::volume,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(catcher PRIVATE thrower)
add_test(NAME errors_cross_the_library COMMAND catcher)

if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  add_test(NAME exports COMMAND ${CMAKE_NM} -DC --defined-only $<TARGET_FILE:thrower>)
  set_tests_properties(exports PROPERTIES
    PASS_REGULAR_EXPRESSION "typeinfo for tsdf::InputError"
    FAIL_REGULAR_EXPRESSION " T tsdf::(SparseVolume::|VolumeFile::|cuda::|platform::)")
endif()
