add_executable(tsdf_fuse_mpi main.cpp)
tsdf_configure_target(tsdf_fuse_mpi)
target_link_libraries(tsdf_fuse_mpi PRIVATE tsdf::cli MPI::MPI_CXX)
add_dependencies(tsdf_fuse_mpi tsdf_modules)
