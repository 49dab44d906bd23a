cmake_minimum_required(VERSION 3.25...4.1)

# VTK's package needs C.
project(tsdf_fuse VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Fuses posed depth images and point clouds into a TSDF volume")

set(TSDF_USE_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")
set_property(CACHE TSDF_USE_CUDA PROPERTY STRINGS AUTO ON OFF)
option(TSDF_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TSDF_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)
option(TSDF_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/targets.cmake)
include(cmake/cuda.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(src)
if(TSDF_HAVE_CUDA)
  add_subdirectory(cuda)
endif()
add_subdirectory(bench)
if(TSDF_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
