# A user's project: a shared library that holds ours, and a program that calls it. WAY is how it
# gets tsdf_fuse. It is C++ only unless WITH_KERNEL is on.
cmake_minimum_required(VERSION 3.25...4.1)
project(consumer LANGUAGES CXX)
enable_testing()

function(describe_settings result)
  foreach(name BUILD_SHARED_LIBS BUILD_TESTING CMAKE_BUILD_TYPE CMAKE_CUDA_ARCHITECTURES
               CMAKE_CXX_FLAGS CMAKE_CXX_STANDARD CMAKE_EXPORT_COMPILE_COMMANDS CMAKE_INSTALL_LIBDIR
               CMAKE_INSTALL_PREFIX CMAKE_MODULE_PATH CMAKE_POSITION_INDEPENDENT_CODE
               CMAKE_RUNTIME_OUTPUT_DIRECTORY CPACK_GENERATOR)
    string(APPEND text "${name}=${${name}}\n")
  endforeach()
  foreach(name COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_OPTIONS)
    get_directory_property(value ${name})
    string(APPEND text "${name}=${value}\n")
  endforeach()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

describe_settings(before)
if(WAY STREQUAL "find_package")
  find_package(tsdf_fuse 0.1 REQUIRED)
  # As another of the project's dependencies might.
  find_package(tsdf_fuse REQUIRED)
  add_test(NAME program COMMAND tsdf::fuse --version)
elseif(WAY STREQUAL "add_subdirectory")
  add_subdirectory(${TSDF_SOURCE} _deps/tsdf_fuse-build)
else()
  include(FetchContent)
  FetchContent_Declare(tsdf_fuse SOURCE_DIR ${TSDF_SOURCE})
  FetchContent_MakeAvailable(tsdf_fuse)
endif()
describe_settings(after)
if(NOT after STREQUAL before)
  message(FATAL_ERROR "tsdf_fuse changed these settings:\n${before}\nto these:\n${after}")
endif()

add_library(wall SHARED wall.cpp)
target_link_libraries(wall PRIVATE tsdf::volume)
set_target_properties(wall PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS ON)
add_executable(measure measure.cpp)
target_link_libraries(measure PRIVATE wall)
add_test(NAME measure COMMAND measure)

if(WITH_KERNEL)
  enable_language(CUDA)
  add_library(kernel SHARED kernel.cu)
  target_link_libraries(kernel PRIVATE tsdf::device)
  set_target_properties(kernel PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
  target_link_libraries(measure PRIVATE kernel)
endif()
