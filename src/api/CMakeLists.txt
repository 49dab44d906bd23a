tsdf_add_library(volume
  boundary.cpp
  checks.cpp
  content_hash.cpp
  host_packer.cpp
  packed_frames.cpp
  query.cpp
  surface.cpp
  volume.cpp
  volume_state.cpp)
target_link_libraries(tsdf_volume PRIVATE tsdf::io TBB::tbb tsdf_found::xxhash)
target_include_directories(tsdf_volume PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Only our own sources need C++20.
set_target_properties(tsdf_volume PROPERTIES EXPORT_NAME volume INTERFACE_COMPILE_FEATURES cxx_std_17)
