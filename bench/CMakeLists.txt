add_executable(tsdf_bench tsdf_bench.cpp)
tsdf_configure_target(tsdf_bench)
target_link_libraries(tsdf_bench PRIVATE tsdf::cli tsdf::run)
add_dependencies(tsdf_bench tsdf_modules)
