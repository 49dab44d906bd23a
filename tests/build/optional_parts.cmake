cmake_minimum_required(VERSION 3.25...4.1)
include(${COMMON})

set(all_off BAGS CUDA FFMPEG LASZIP MPI OPENCV OPENEXR PCL VTK ZIP)
list(TRANSFORM all_off REPLACE ".+" "-DTSDF_USE_\\0=OFF")

# The library alone.
configure(parts ${source_dir} --fresh -DTSDF_BUILD_PROGRAM=OFF -DTSDF_USE_CUDA=OFF)
expect_no_search(parts ${heavy_packages} CUDAToolkit GTest MPI Python TSDF_zip yaml-cpp)

# The program, with nothing that it can do without.
configure(parts ${source_dir} -DTSDF_BUILD_PROGRAM=ON ${all_off})
expect_no_search(parts CUDAToolkit GTest MPI OpenCV PCL Python TSDF_zip VTK)

# A package that is missing is left out with a word, unless it was asked for.
foreach(package MPI OpenCV PCL VTK)
  string(TOUPPER ${package} part)
  set(missing ${all_off} -DCMAKE_DISABLE_FIND_PACKAGE_${package}=ON)
  run_for_status(1 ${configure_command} parts ${missing} -DTSDF_USE_${part}=ON)
  expect_output("TSDF_USE_${part} is ON, but ${package} was not found")
  configure(parts ${source_dir} ${missing} -DTSDF_USE_${part}=AUTO)
  expect_output("${package} was not found, so this build leaves out")
endforeach()

# With the tests and the benchmark too, and all that this machine has.
configure(parts ${source_dir} --fresh -DTSDF_USE_CUDA=OFF)

run_for_status(1 ${configure_command} parts -DTSDF_USE_PCL=maybe)
expect_output("TSDF_USE_PCL is 'maybe'. Set it to AUTO, ON or OFF.")
