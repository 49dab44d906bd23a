cmake_minimum_required(VERSION 3.25...4.1)
include(${COMMON})

function(try_example name)
  file(REMOVE_RECURSE ${work_dir}/${name})
  configure(${name} ${source_dir}/examples/${name} -Dtsdf_fuse_ROOT=${prefix}
            ${without_heavy_packages})
  build(${name})
  run_tests(${name})
endfunction()

try_example(minimal)
try_example(dataset)
try_example(source)
try_example(regression)
if(have_CUDA)
  # Without a GPU its tests skip, so it is only built and linked.
  try_example(collision)
endif()
