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
  frames/depth_frame frames/ledger frames/pose frames/settings
  blocks/stream_adapters blocks/summary
  store/disk_file store/layer_codec store/volume_container store/volume_file
  formats/array_file formats/module_loader formats/npy_array formats/geometry/cloud_header
  formats/image/array_decoder formats/image/image_file formats/image/jpeg_decoder
  formats/image/png_decoder formats/image/png_unfilter
  formats/geometry/cloud_fields formats/geometry/cloud_file formats/geometry/las_file
  formats/geometry/las_header formats/geometry/las_points formats/geometry/survey_units
  formats/geometry/ply_file formats/geometry/text_cloud
  formats/image/lzfse formats/mesh/glb_reader
  formats/bags/bag_bytes formats/bags/db3_file formats/bags/realsense_messages
  formats/bags/bag_file formats/bags/chunked_bag formats/bags/mcap_file formats/bags/ros1_bag
  formats/bags/ros_clouds formats/bags/ros_images formats/bags/ros_messages formats/bags/unpacking
  formats/text/heading formats/text/json formats/text/table formats/text/text_file
  formats/text/yaml
  sensor/camera datasets/camera_file datasets/folder datasets/pose_file sensor/trajectory
  datasets/colmap_model datasets/decode_cache datasets/frame_files datasets/pose_columns
  datasets/recordings/recording datasets/recordings/recording_files datasets/recordings/tf_tree
  options/config_file options/option_table)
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
