# Sets TSDF_HAVE_CUDA, and enables the language if so.

set(TSDF_HAVE_CUDA OFF)
if(NOT TSDF_USE_CUDA)
  return()
endif()

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE tsdf_nvcc_version)
  string(REGEX MATCH "release ([0-9.]+)" tsdf_nvcc_version "${tsdf_nvcc_version}")
  set(tsdf_nvcc_version "${CMAKE_MATCH_1}")
endif()
if(NOT CMAKE_CUDA_COMPILER OR tsdf_nvcc_version VERSION_LESS 12.0)
  if(PROJECT_IS_TOP_LEVEL OR NOT CMAKE_CUDA_COMPILER)
    # So that the next configure looks again.
    unset(CMAKE_CUDA_COMPILER CACHE)
  endif()
  if(tsdf_CUDA_is_required)
    message(FATAL_ERROR "TSDF_USE_CUDA is ON, but there is no nvcc of CUDA 12 or later. Put it on "
                        "PATH, or set CMAKE_CUDA_COMPILER.")
  endif()
  message(NOTICE "tsdf_fuse: no nvcc of CUDA 12 or later, so this build is for the CPU only.")
  return()
endif()

# Code for x.0 runs on every x.y. The last entry also gets PTX, for cards still to come.
if(tsdf_nvcc_version VERSION_GREATER_EQUAL 12.8)
  set(tsdf_architectures 75-real 80-real 90-real 100-real 120)
else()
  set(tsdf_architectures 75-real 80-real 90)
endif()
if(DEFINED CMAKE_CUDA_ARCHITECTURES OR DEFINED ENV{CUDAARCHS})
  enable_language(CUDA)
elseif(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CUDA_ARCHITECTURES "${tsdf_architectures}" CACHE STRING "GPUs to build for")
  enable_language(CUDA)
else()
  # This caches nvcc's own default, which the parent keeps. Later runs must not take it for a choice.
  enable_language(CUDA)
  set(TSDF_UNCHOSEN_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}" CACHE INTERNAL "")
endif()
if("${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "${TSDF_UNCHOSEN_ARCHITECTURES}")
  set(CMAKE_CUDA_ARCHITECTURES ${tsdf_architectures})
endif()
find_package(CUDAToolkit REQUIRED)
set(TSDF_HAVE_CUDA ON)

# A macro, since it may set a variable of the target's folder.
macro(tsdf_use_cuda_20 target)
  if("cuda_std_20" IN_LIST CMAKE_CUDA_COMPILE_FEATURES)
    target_compile_features(${target} PRIVATE cuda_std_20)
  else()
    # CMake learned nvcc's flag in 3.25.2, and Debian 12 has 3.25.1.
    set(CMAKE_CUDA_STANDARD_DEFAULT "")
    target_compile_options(${target} PRIVATE -std=c++20)
  endif()
endmacro()
