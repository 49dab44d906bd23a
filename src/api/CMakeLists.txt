tsdf_add_library(volume)
tsdf_add_group(tsdf_volume api
  analysis.cpp array_photos.cpp live.cpp surface.cpp tracker.cpp volume.cpp volume_state.cpp)
target_link_libraries(tsdf_volume PRIVATE tsdf::writers TBB::tbb)
target_include_directories(tsdf_volume PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Only our own sources need C++20.
set_target_properties(tsdf_volume PROPERTIES EXPORT_NAME volume INTERFACE_COMPILE_FEATURES cxx_std_17)
# A user's shared library does not export what it takes from our private archives.
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  set(archives libtsdf_base.a:libtsdf_core.a:libtsdf_cuda.a:libtsdf_writers.a)
  target_link_options(tsdf_volume INTERFACE $<HOST_LINK:LINKER:--exclude-libs=${archives}>)
endif()
