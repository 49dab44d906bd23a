# A regression test for your own project: fuse a dataset, and compare with a volume that you trust.
#
#   cmake -S examples/regression -B /tmp/regression -DTSDF_FUSE=$PWD/build/release/tsdf_fuse
#   ctest --test-dir /tmp/regression --output-on-failure

cmake_minimum_required(VERSION 3.25)
project(regression NONE)
enable_testing()

find_program(TSDF_FUSE tsdf_fuse REQUIRED)
set(data ${PROJECT_SOURCE_DIR}/../../data)

add_test(NAME fuse
  COMMAND ${TSDF_FUSE} ${data}/room --config ${data}/references/room.yaml --volume new.tsdf)
add_test(NAME compare
  COMMAND ${TSDF_FUSE} compare new.tsdf ${data}/references/room.tsdf --diff diff.ply --junit room.xml)
set_tests_properties(fuse PROPERTIES FIXTURES_SETUP volume)
set_tests_properties(compare PROPERTIES FIXTURES_REQUIRED volume)
