# For libraries that Debian ships with no CMake package. Makes the target tsdf_found::<name>, or
# leaves it undefined. The installed package uses this too.
function(tsdf_find_library name header)
  if(TARGET tsdf_found::${name})
    return()
  endif()
  find_path(TSDF_${name}_INCLUDE_DIR ${header} ${ARGN})
  find_library(TSDF_${name}_LIBRARY NAMES ${name} lib${name} NAMES_PER_DIR ${ARGN})
  mark_as_advanced(TSDF_${name}_INCLUDE_DIR TSDF_${name}_LIBRARY)
  if(TSDF_${name}_INCLUDE_DIR AND TSDF_${name}_LIBRARY)
    add_library(tsdf_found::${name} UNKNOWN IMPORTED)
    set_target_properties(tsdf_found::${name} PROPERTIES
      IMPORTED_LOCATION "${TSDF_${name}_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${TSDF_${name}_INCLUDE_DIR}")
  endif()
endfunction()
