set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The tsdf_fuse authors" CACHE STRING "Maintainer of the Debian packages")
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL ${components})
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# This reads what each program and each module links.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME tsdf-fuse)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION "The program tsdf_fuse, its presets and its manual.")

set(CPACK_DEBIAN_MPI_PACKAGE_NAME tsdf-fuse-mpi)
set(CPACK_DEBIAN_MPI_DESCRIPTION "The program tsdf_fuse_mpi, which fuses on many machines.")
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "tsdf-fuse (= ${PROJECT_VERSION}), mpi-default-bin")

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libtsdf-fuse-dev)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The static C++ library, its headers and its CMake package.")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
string(JOIN ", " CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS
  libhwy-dev libjpeg-dev libtbb-dev libxxhash-dev libzstd-dev)
# tsdf::pipeline needs these, and the modules of the program.
string(JOIN ", " CPACK_DEBIAN_LIBRARY_PACKAGE_RECOMMENDS
  libdeflate-dev libicu-dev libyaml-cpp-dev "tsdf-fuse (= ${PROJECT_VERSION})")

include(CPack)
