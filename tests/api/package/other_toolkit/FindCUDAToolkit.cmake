# A toolkit that is too old, and cannot be linked.
set(CUDAToolkit_FOUND TRUE)
set(CUDAToolkit_VERSION 11.0)
set(CUDAToolkit_VERSION_MAJOR 11)
if(NOT TARGET CUDA::cudart_static)
  add_library(CUDA::cudart_static STATIC IMPORTED)
  set_target_properties(CUDA::cudart_static PROPERTIES IMPORTED_LOCATION no-such-runtime.a)
endif()
