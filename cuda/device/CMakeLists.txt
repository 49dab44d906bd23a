# The functions that users' kernels call. Only this target has relocatable device code, so our own
# kernels are still compiled as whole programs.

add_library(tsdf_device STATIC sample_at.cu)
add_library(tsdf::device ALIAS tsdf_device)

tsdf_configure_target(tsdf_device)
if("cuda_std_20" IN_LIST CMAKE_CUDA_COMPILE_FEATURES)
  target_compile_features(tsdf_device PRIVATE cuda_std_20)
else()
  # CMake learned nvcc's flag in 3.25.2.
  set(CMAKE_CUDA_STANDARD_DEFAULT "")
  target_compile_options(tsdf_device PRIVATE -std=c++20)
endif()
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
