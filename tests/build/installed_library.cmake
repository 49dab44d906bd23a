cmake_minimum_required(VERSION 3.25...4.1)
include(${COMMON})

function(use_package folder)
  file(REMOVE_RECURSE ${work_dir}/${folder})
  configure(${folder} ${CMAKE_CURRENT_LIST_DIR}/consumer -DWAY=find_package
            -Dtsdf_fuse_ROOT=${prefix} ${without_heavy_packages} ${ARGN})
  build(${folder})
  run_tests(${folder})
endfunction()

use_package(consumer)
if(have_CUDA)
  use_package(consumer-without-toolkit -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON)
endif()
