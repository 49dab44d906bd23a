# Kernels behind plain host functions. This target links only tsdf_base, whose headers need nothing
# beyond the standard library: nvcc never sees PCL, Boost, VTK, OpenCV or Eigen.

add_library(tsdf_cuda STATIC
  aligner.cu
  block_changes.cu
  block_eviction.cu
  block_summary.cu
  block_table.cu
  block_upload.cu
  bridges.cu
  cuda_backend.cu
  depth_fusion.cu
  depth_search.cu
  depth_update.cu
  device_access.cu
  device_pages.cu
  growing_memory.cu
  mesher.cu
  patcher.cu
  ray_caster.cu
  readout.cu
  runtime.cu
  scan_fusion.cu
  scan_normals.cu
  scratch.cu
  staging.cu
  surface_finder.cu
  surfels.cu
  thin_things.cu)
add_library(tsdf::cuda ALIAS tsdf_cuda)

tsdf_configure_target(tsdf_cuda)
tsdf_use_cuda_20(tsdf_cuda)
target_include_directories(tsdf_cuda PRIVATE ${PROJECT_SOURCE_DIR})
# The static runtime looks for the driver only when called, so the program starts without one.
target_link_libraries(tsdf_cuda PUBLIC tsdf::base PRIVATE CUDA::cudart_static)
set_target_properties(tsdf_cuda PROPERTIES CUDA_RUNTIME_LIBRARY None)
