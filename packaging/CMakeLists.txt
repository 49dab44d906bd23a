# What `cmake --install` puts down. Each component is one Debian package.

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tsdf_fuse)
set(components "")

include(library.cmake)
if(TSDF_BUILD_PROGRAM)
  include(program.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  include(debian.cmake)
endif()
