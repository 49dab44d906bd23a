# A project of its own, which scripts/fuzz builds with Clang: libFuzzer needs every source
# instrumented, and the parsers need few of the product's libraries.
cmake_minimum_required(VERSION 3.25...4.1)
project(tsdf_fuzz LANGUAGES CXX)

set(root ${CMAKE_CURRENT_SOURCE_DIR}/../..)
find_package(TBB CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

set(sources
  base/parallel.cpp base/platform_posix.cpp base/text.cpp
  core/block_streams.cpp core/depth_frame.cpp core/hash.cpp core/ledger.cpp core/pose.cpp core/settings.cpp
  core/summary.cpp
  datasets/camera.cpp datasets/camera_file.cpp datasets/colmap_model.cpp datasets/folder.cpp
  datasets/pose_file.cpp datasets/trajectory.cpp
  io/array_decoder.cpp io/cloud_header.cpp io/file.cpp io/image_file.cpp
  io/jpeg_decoder.cpp io/json.cpp io/modules.cpp
  io/layer_codec.cpp io/png_decoder.cpp io/png_unfilter.cpp io/table.cpp io/text_file.cpp
  io/volume_container.cpp io/volume_file.cpp
  pipeline/config_file.cpp pipeline/option_values.cpp)
list(TRANSFORM sources PREPEND ${root}/src/)

set(sanitizers address,undefined,float-cast-overflow)
add_library(parsers STATIC fuzz.cpp ${sources})
set_target_properties(parsers PROPERTIES CXX_SCAN_FOR_MODULES OFF)
target_compile_features(parsers PUBLIC cxx_std_20)
target_include_directories(parsers PUBLIC ${root}/include ${root}/src)
target_compile_definitions(parsers PUBLIC _GLIBCXX_ASSERTIONS HWY_COMPILE_ONLY_STATIC
  TSDF_INSTALLED_MODULES="")
target_compile_options(parsers PUBLIC -O1 -gline-tables-only
  -fsanitize=fuzzer-no-link,${sanitizers} -fno-sanitize-recover=all)
target_link_options(parsers PUBLIC -fsanitize=fuzzer,${sanitizers})
target_link_libraries(parsers PUBLIC
  TBB::tbb hwy::hwy nlohmann_json::nlohmann_json deflate turbojpeg xxhash yaml-cpp zstd ${CMAKE_DL_LIBS})

foreach(name cloud colmap config layer npy png table volume)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  set_target_properties(${name}_fuzzer PROPERTIES CXX_SCAN_FOR_MODULES OFF)
  target_link_libraries(${name}_fuzzer PRIVATE parsers)
endforeach()
