# Dependencies point one way: cli -> pipeline -> datasets -> io -> core -> (cuda) -> base.

tsdf_add_library(base
  base/interrupts.cpp
  base/memory_budget.cpp
  base/parallel.cpp
  base/platform_$<IF:$<PLATFORM_ID:Windows>,windows,posix>.cpp
  base/text.cpp)
target_include_directories(tsdf_base PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_link_libraries(tsdf_base PRIVATE TBB::tbb Threads::Threads ${CMAKE_DL_LIBS})

tsdf_add_library(core
  core/backends.cpp
  core/block_pairs.cpp
  core/block_streams.cpp
  core/comparison.cpp
  core/cpu/block_eviction.cpp
  core/cpu/block_store.cpp
  core/cpu/cpu_backend.cpp
  core/cpu/depth_integrator.cpp
  core/cpu/depth_search.cpp
  core/cpu/depth_update.cpp
  core/cpu/instruction_sets.cpp
  core/cpu/pixel_weights.cpp
  core/cpu/scan_integrator.cpp
  core/cpu/slice_signs.cpp
  core/cpu/surfels.cpp
  core/dense_grid.cpp
  core/depth_frame.cpp
  core/evaluation.cpp
  core/field.cpp
  core/hash.cpp
  core/host_spill.cpp
  core/ledger.cpp
  core/mesh_components.cpp
  core/mesh_edits.cpp
  core/mesh_window.cpp
  core/mesher.cpp
  core/parted_mesh.cpp
  core/pose.cpp
  core/ray_casters.cpp
  core/ray_scene.cpp
  core/scan_frame.cpp
  core/settings.cpp
  core/sparse_volume.cpp
  core/summary.cpp
  core/surface_index.cpp
  core/viewpoint.cpp
  core/volume_sum.cpp)
target_link_libraries(tsdf_core
  PUBLIC tsdf::base
  PRIVATE hwy::hwy meshoptimizer::meshoptimizer tsdf_found::xxhash)
if(NOT MSVC)
  # Lets the compiler turn choices into masks. No value changes.
  set_property(SOURCE core/cpu/pixel_weights.cpp PROPERTY COMPILE_OPTIONS -fno-trapping-math)
endif()
if(TSDF_HAVE_CUDA)
  target_link_libraries(tsdf_core PRIVATE tsdf::cuda)
else()
  target_sources(tsdf_core PRIVATE core/no_cuda.cpp)
endif()
target_compile_definitions(tsdf_core PRIVATE
  $<$<BOOL:${TSDF_HAVE_XXH_DISPATCH}>:TSDF_HAVE_XXH_DISPATCH>)

tsdf_add_library(io
  io/array_decoder.cpp
  io/block_packing.cpp
  io/block_runs.cpp
  io/cloud_file.cpp
  io/cloud_header.cpp
  io/disk_file.cpp
  io/file.cpp
  io/grid_file.cpp
  io/image_file.cpp
  io/jpeg_decoder.cpp
  io/json.cpp
  io/junit.cpp
  io/layer_codec.cpp
  io/mesh_reader.cpp
  io/mesh_writer.cpp
  io/modules.cpp
  io/npz_grid.cpp
  io/pictures.cpp
  io/ply_reader.cpp
  io/png_decoder.cpp
  io/png_unfilter.cpp
  io/run_file.cpp
  io/table.cpp
  io/text_file.cpp
  io/video_file.cpp
  io/volume_container.cpp
  io/volume_file.cpp)
target_link_libraries(tsdf_io
  PUBLIC tsdf::core
  PRIVATE hwy::hwy $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
          tsdf_found::deflate tsdf_found::turbojpeg tsdf_found::zstd)

if(NOT TSDF_HAVE_PIPELINE)
  return()
endif()

tsdf_add_library(datasets
  datasets/arkit_scenes.cpp
  datasets/camera.cpp
  datasets/camera_file.cpp
  datasets/colmap.cpp
  datasets/colmap_model.cpp
  datasets/companions.cpp
  datasets/dataset.cpp
  datasets/depth_folder.cpp
  datasets/folder.cpp
  datasets/icl_nuim.cpp
  datasets/nerfstudio.cpp
  datasets/pairing.cpp
  datasets/pose_file.cpp
  datasets/replica.cpp
  datasets/scan_layouts.cpp
  datasets/scannet.cpp
  datasets/seven_scenes.cpp
  datasets/stray_scanner.cpp
  datasets/trajectory.cpp
  datasets/tum.cpp)
target_link_libraries(tsdf_datasets PUBLIC tsdf::io)

tsdf_add_library(pipeline
  pipeline/backend_choice.cpp
  pipeline/bounded_volume.cpp
  pipeline/carver.cpp
  pipeline/carving_order.cpp
  pipeline/checkpoint.cpp
  pipeline/config_file.cpp
  pipeline/deskew.cpp
  pipeline/diagnosis.cpp
  pipeline/frame_batch.cpp
  pipeline/frame_feed.cpp
  pipeline/frame_loader.cpp
  pipeline/frame_sizes.cpp
  pipeline/frame_slice.cpp
  pipeline/frame_survey.cpp
  pipeline/fusion.cpp
  pipeline/fusion_options.cpp
  pipeline/fusion_tally.cpp
  pipeline/option_values.cpp
  pipeline/plan.cpp
  pipeline/rectify.cpp
  pipeline/resume_advice.cpp
  pipeline/scan_loader.cpp
  pipeline/team_blocks.cpp
  pipeline/visibility.cpp)
# yaml-cpp's target got its namespace in 0.8.
target_link_libraries(tsdf_pipeline
  PUBLIC tsdf::datasets
  PRIVATE $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp> Threads::Threads)

if(NOT TSDF_BUILD_PROGRAM)
  return()
endif()

tsdf_add_library(demo
  demo/depth_camera.cpp
  demo/room.cpp
  demo/scene.cpp
  demo/street.cpp)
target_link_libraries(tsdf_demo PUBLIC tsdf::datasets)

tsdf_add_library(cli
  cli/command_line.cpp
  cli/compare.cpp
  cli/console.cpp
  cli/demo.cpp
  cli/evaluate.cpp
  cli/export.cpp
  cli/fuse.cpp
  cli/fused_volume.cpp
  cli/fusion_report.cpp
  cli/grid_output.cpp
  cli/info.cpp
  cli/machine_options.cpp
  cli/merge.cpp
  cli/mesh.cpp
  cli/mesh_output.cpp
  cli/program.cpp
  cli/render.cpp
  cli/reporting.cpp)
target_link_libraries(tsdf_cli PUBLIC tsdf::pipeline tsdf::demo PRIVATE Boost::program_options)
set_property(SOURCE cli/program.cpp PROPERTY COMPILE_DEFINITIONS TSDF_VERSION="${PROJECT_VERSION}")

add_executable(tsdf_fuse cli/main.cpp)
add_executable(tsdf::fuse ALIAS tsdf_fuse)
tsdf_configure_target(tsdf_fuse)
target_link_libraries(tsdf_fuse PRIVATE tsdf::cli)
add_dependencies(tsdf_fuse tsdf_modules)
