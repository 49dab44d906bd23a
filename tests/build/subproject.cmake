cmake_minimum_required(VERSION 3.25...4.1)
include(${COMMON})

# Both ways build into one folder, so that the library is compiled once.
function(use_source)
  configure(parent ${CMAKE_CURRENT_LIST_DIR}/consumer -DTSDF_SOURCE=${source_dir}
            -DTSDF_USE_CUDA=${have_CUDA} -DTSDF_WARNINGS_AS_ERRORS=${warnings_as_errors} ${ARGN})
  expect_no_search(parent ${heavy_packages} GTest MPI Python TSDF_zip yaml-cpp)
  build(parent)
  run_tests(parent)
endfunction()

use_source(--fresh -DWAY=add_subdirectory)
use_source(-DWAY=FetchContent -DWITH_KERNEL=${have_CUDA})

file(REMOVE_RECURSE ${work_dir}/parent-prefix)
run(${CMAKE_COMMAND} --install parent --config ${CONFIG} --prefix ${work_dir}/parent-prefix)
if(EXISTS ${work_dir}/parent-prefix)
  message(FATAL_ERROR "The parent installs nothing, and yet:\n${output}")
endif()
