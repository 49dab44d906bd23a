# The functions that users' kernels call. Only this target has relocatable device code, so our own
# kernels are still compiled as whole programs.

add_library(tsdf_device STATIC sample_at.cu)
add_library(tsdf::device ALIAS tsdf_device)

tsdf_configure_target(tsdf_device)
tsdf_use_cuda_20(tsdf_device)
target_include_directories(tsdf_device PRIVATE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tsdf_device PUBLIC tsdf::volume)
set_target_properties(tsdf_device PROPERTIES
  EXPORT_NAME device
  INTERFACE_COMPILE_FEATURES cxx_std_17
  CUDA_RUNTIME_LIBRARY None
  CUDA_SEPARABLE_COMPILATION ON
  # Device code is linked once, with the kernels that call it: in the user's program or library.
  CUDA_RESOLVE_DEVICE_SYMBOLS OFF
  # Code for link-time optimisation would be compiled with the user's arithmetic flags.
  INTERPROCEDURAL_OPTIMIZATION OFF)
