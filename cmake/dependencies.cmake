# Nothing is downloaded. scripts/install-packages installs all of these on Debian.

# For libraries that Debian ships with no CMake package. Makes the target tsdf_found::<name>.
function(tsdf_find_library name header)
  find_path(TSDF_${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(TSDF_${name}_LIBRARY NAMES ${name} lib${name} REQUIRED)
  mark_as_advanced(TSDF_${name}_INCLUDE_DIR TSDF_${name}_LIBRARY)
  add_library(tsdf_found::${name} UNKNOWN IMPORTED)
  set_target_properties(tsdf_found::${name} PROPERTIES
    IMPORTED_LOCATION ${TSDF_${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${TSDF_${name}_INCLUDE_DIR})
endfunction()

find_package(Threads REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(meshoptimizer CONFIG REQUIRED)
tsdf_find_library(zstd zstd.h)
tsdf_find_library(xxhash xxhash.h)

tsdf_find_library(deflate libdeflate.h)
tsdf_find_library(turbojpeg turbojpeg.h)
tsdf_find_library(zip zip.h)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_package(Boost CONFIG REQUIRED COMPONENTS program_options)

find_package(OpenCV CONFIG REQUIRED COMPONENTS core imgcodecs videoio)
find_package(PCL CONFIG REQUIRED COMPONENTS common io)
find_package(VTK CONFIG REQUIRED COMPONENTS CommonCore CommonDataModel IOXML)

# Where xxHash can choose its instruction set at run time, it is twice as fast.
include(CheckCXXSourceCompiles)
block(SCOPE_FOR VARIABLES)
  set(CMAKE_REQUIRED_LIBRARIES tsdf_found::xxhash)
  check_cxx_source_compiles(
    "#include <xxh_x86dispatch.h>\nint main() { return int(XXH3_128bits_dispatch(0, 0).low64); }"
    TSDF_HAVE_XXH_DISPATCH)
endblock()
