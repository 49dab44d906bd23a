# Nothing is downloaded. scripts/install-packages installs all of these on Debian.

include(${CMAKE_CURRENT_LIST_DIR}/find_library.cmake)

find_package(Threads REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(meshoptimizer CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
tsdf_find_library(xxhash xxhash.h REQUIRED)
tsdf_find_library(zstd zstd.h REQUIRED)

# Where xxHash can choose its instruction set at run time, it is twice as fast.
include(CheckCXXSourceCompiles)
block(SCOPE_FOR VARIABLES)
  set(CMAKE_REQUIRED_LIBRARIES tsdf_found::xxhash)
  check_cxx_source_compiles(
    "#include <xxh_x86dispatch.h>\nint main() { return int(XXH3_128bits_dispatch(0, 0).low64); }"
    TSDF_HAVE_XXH_DISPATCH)
endblock()

if(TSDF_HAVE_PIPELINE)
  find_package(yaml-cpp CONFIG REQUIRED)
  find_package(ICU REQUIRED COMPONENTS uc)
  tsdf_find_library(deflate libdeflate.h REQUIRED)
  tsdf_find_library(turbojpeg turbojpeg.h REQUIRED)
endif()
if(TSDF_BUILD_PROGRAM)
  find_package(Boost CONFIG REQUIRED COMPONENTS program_options)
endif()
if(TSDF_BUILD_TESTS)
  find_package(GTest CONFIG REQUIRED)
  find_package(Eigen3 CONFIG REQUIRED)
endif()

# Sets TSDF_HAVE_<part> if the search for it made `target`.
function(tsdf_note_search part target package purpose)
  if(TARGET ${target})
    set(TSDF_HAVE_${part} ON PARENT_SCOPE)
  elseif(tsdf_${part}_is_required)
    message(FATAL_ERROR "TSDF_USE_${part} is ON, but ${package} was not found. Install it, add its "
                        "folder to CMAKE_PREFIX_PATH, or set TSDF_USE_${part} to OFF.")
  else()
    message(NOTICE "tsdf_fuse: ${package} was not found, so this build leaves out ${purpose}.")
  endif()
endfunction()

foreach(part OPENCV PCL VTK ZIP MPI)
  set(TSDF_HAVE_${part} OFF)
endforeach()

if(TSDF_BUILD_PROGRAM AND TSDF_USE_MPI)
  block(SCOPE_FOR VARIABLES)
    set(MPI_CXX_SKIP_MPICXX ON)
    find_package(MPI QUIET COMPONENTS CXX)
  endblock()
  tsdf_note_search(MPI MPI::MPI_CXX MPI tsdf_fuse_mpi)
endif()

if(NOT TSDF_HAVE_PIPELINE)
  return()
endif()
if(TSDF_USE_PCL OR TSDF_USE_VTK)
  # VTK's package needs it, and PCL's loads VTK's.
  enable_language(C)
endif()
if(TSDF_USE_OPENCV)
  find_package(OpenCV CONFIG QUIET COMPONENTS core imgcodecs videoio)
  tsdf_note_search(OPENCV opencv_videoio OpenCV "videos, rarer image formats and writing pictures")
endif()
if(TSDF_USE_PCL)
  # What its package sets in variables is of no use here, and some of it misleads later searches.
  block(SCOPE_FOR VARIABLES)
    # Older versions ask for the FindBoost module, which CMake has removed.
    set(CMAKE_POLICY_DEFAULT_CMP0167 NEW)
    set(CMAKE_POLICY_DEFAULT_CMP0144 NEW)
    find_package(PCL CONFIG QUIET COMPONENTS common io)
  endblock()
  tsdf_note_search(PCL pcl_io PCL "reading .pcd and .ply")
endif()
if(TSDF_USE_VTK)
  find_package(VTK CONFIG QUIET COMPONENTS CommonCore CommonDataModel IOXML)
  tsdf_note_search(VTK VTK::IOXML VTK ".vtp and .vti")
endif()
if(TSDF_USE_ZIP)
  tsdf_find_library(zip zip.h)
  tsdf_note_search(ZIP tsdf_found::zip libzip ".npz")
endif()
