# A project of its own, which scripts/fuzz builds with Clang: libFuzzer needs every source
# instrumented, and the parsers need few of the product's libraries.
cmake_minimum_required(VERSION 3.25...4.1)
project(tsdf_fuzz LANGUAGES CXX)

set(root ${CMAKE_CURRENT_SOURCE_DIR}/../..)
find_package(TBB CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

set(sources
  base/control_groups base/file base/hash base/message base/option_rows base/option_values
  base/outputs base/parallel
  base/platform_posix base/stopping base/text
  volume/frames/depth_frame volume/frames/ledger volume/frames/pose volume/frames/settings
  volume/blocks/stream_adapters volume/blocks/summary
  volume/store/disk_file volume/store/layer_codec volume/store/volume_container volume/store/volume_file
  io/array_file io/module_loader io/npy_array io/geometry/cloud_header
  io/image/array_decoder io/image/image_file io/image/jpeg_decoder
  io/image/png_decoder io/image/png_unfilter
  io/geometry/cloud_fields io/geometry/cloud_file io/geometry/las_file
  io/geometry/las_header io/geometry/las_points io/geometry/survey_units
  io/geometry/ply_file io/geometry/text_cloud
  io/image/lzfse io/mesh/glb_reader
  io/bags/bag_bytes io/bags/db3_file io/bags/realsense_messages
  io/bags/bag_file io/bags/chunked_bag io/bags/mcap_file io/bags/ros1_bag
  io/bags/ros_clouds io/bags/ros_images io/bags/ros_messages io/bags/unpacking
  io/text/heading io/text/json io/text/table io/text/text_file
  io/text/yaml
  sensor/camera io/datasets/camera_file io/datasets/folder io/datasets/pose_file sensor/trajectory
  io/datasets/colmap_model io/datasets/decode_cache io/datasets/frame_files io/datasets/pose_columns
  io/recordings/recording io/recordings/recording_files io/recordings/tf_tree
  pipeline/options/config_file pipeline/options/option_table)
list(TRANSFORM sources APPEND .cpp)
list(TRANSFORM sources PREPEND ${root}/src/)

set(sanitizers address,undefined,float-cast-overflow)
add_library(parsers STATIC fuzz.cpp ${sources})
set_target_properties(parsers PROPERTIES CXX_SCAN_FOR_MODULES OFF)
target_compile_features(parsers PUBLIC cxx_std_20)
target_include_directories(parsers PUBLIC ${root}/include ${root}/src)
target_compile_definitions(parsers PUBLIC _GLIBCXX_ASSERTIONS HWY_COMPILE_ONLY_STATIC JSON_DIAGNOSTICS=1
  TSDF_INSTALLED_MODULES="" TSDF_VERSION="")
target_compile_options(parsers PUBLIC -O1 -gline-tables-only
  -fsanitize=fuzzer-no-link,${sanitizers} -fno-sanitize-recover=all)
target_link_options(parsers PUBLIC -fsanitize=fuzzer,${sanitizers})
target_link_libraries(parsers PUBLIC
  TBB::tbb hwy::hwy nlohmann_json::nlohmann_json deflate icuuc jpeg xxhash yaml-cpp zstd
  ${CMAKE_DL_LIBS})

foreach(name bag cloud colmap config glb layer lzfse npy png survey table volume)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  set_target_properties(${name}_fuzzer PROPERTIES CXX_SCAN_FOR_MODULES OFF)
  target_link_libraries(${name}_fuzzer PRIVATE parsers)
endforeach()
