# Lists for CMAKE_CUDA_ARCHITECTURES. "90-real" is machine code alone. "90" adds PTX, which the
# driver compiles for any later GPU.

set(tsdf_oldest_architecture 75)

# Every GPU that this version of nvcc and this kind of processor can serve.
function(tsdf_all_architectures result nvcc_version)
  # Code for x.0 runs on every x.y.
  if(nvcc_version VERSION_GREATER_EQUAL 12.8)
    set(architectures ${tsdf_oldest_architecture}-real 80-real 90-real 100-real 120)
  else()
    set(architectures ${tsdf_oldest_architecture}-real 80-real 90)
  endif()
  # A Jetson runs only code for its own GPU: 8.7 is Orin, and CUDA 13 renamed Thor from 10.1 to 11.0.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)")
    list(PREPEND architectures 87-real)
    if(nvcc_version VERSION_GREATER_EQUAL 13.0)
      list(PREPEND architectures 110-real)
    elseif(nvcc_version VERSION_GREATER_EQUAL 12.8)
      list(PREPEND architectures 101-real)
    endif()
  endif()
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()

# This machine's GPUs. Unlike CMake's `native`, it also serves a machine that shows no GPU, such as
# a container that is being built, or a GPU that is newer than nvcc: they get the oldest PTX.
function(tsdf_own_architectures result nvcc)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE listing RESULT_VARIABLE status ERROR_QUIET)
  set(capabilities "")
  if(status EQUAL 0)
    string(REGEX MATCHALL "[0-9]+[.][0-9]" capabilities "${listing}")
  endif()
  execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE listing)
  string(REGEX MATCHALL "[0-9]+" known "${listing}")

  set(architectures "")
  foreach(capability IN LISTS capabilities)
    string(REPLACE . "" architecture ${capability})
    if(architecture LESS tsdf_oldest_architecture OR NOT architecture IN_LIST known)
      set(architecture ${tsdf_oldest_architecture})
    endif()
    list(APPEND architectures ${architecture})
  endforeach()
  if(NOT architectures)
    set(architectures ${tsdf_oldest_architecture})
  endif()
  list(REMOVE_DUPLICATES architectures)
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()
