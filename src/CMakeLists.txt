# The parts, lowest first. Each includes only those before it, or the build fails.
# docs/architecture.md says what each is for.
set(parts base rules volume sensor slam surface analysis io api pipeline apps)
if(PROJECT_IS_TOP_LEVEL)
  add_custom_target(tsdf_check_parts ALL
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DPARTS=${parts}"
            -P ${PROJECT_SOURCE_DIR}/cmake/check_parts.cmake
    VERBATIM)
endif()

tsdf_add_library(base)
tsdf_add_sources(base base
  control_groups file memory_budget message option_rows option_values outputs parallel
  stopping text
  APART hash platform_$<IF:$<PLATFORM_ID:Windows>,windows,posix>)
target_include_directories(tsdf_base PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_link_libraries(tsdf_base
  PRIVATE TBB::tbb Threads::Threads tsdf_found::xxhash ${CMAKE_DL_LIBS})
target_compile_definitions(tsdf_base PRIVATE
  $<$<BOOL:${TSDF_HAVE_XXH_DISPATCH}>:TSDF_HAVE_XXH_DISPATCH>)

tsdf_add_library(core)
tsdf_add_sources(core volume/frames
  array_checks depth_frame host_packer ledger observations pose scan_frame settings
  APART content_hash eigen_decomposition)
set_property(SOURCE volume/frames/ledger.cpp PROPERTY
  COMPILE_DEFINITIONS TSDF_VERSION="${PROJECT_VERSION}")
tsdf_add_sources(core volume/blocks block_pairs block_set dense_grid stream_adapters summary volume_sum)
tsdf_add_sources(core volume/mesh
  crumbs mesh_components mesh_measures mesh_window mesher streamed_mesh APART block_mesher slice_signs)
tsdf_add_sources(core volume/raycast rasterizer ray_casting ray_scene upright viewpoint)
tsdf_add_sources(core surface/editing
  backdrop borders collapsible_mesh convex_bound decimation edge_index error_bound fringes
  hole_filling mesh_edits placement side_grid watertight
  APART ghosts)
tsdf_add_sources(core surface/object
  isolation legs mending object_space orbit plane_fitting recasting view_coverage)
tsdf_add_sources(core volume/cpu
  block_eviction block_store cpu_backend depth_integrator patches
  APART bridge_finder crossed_voxels host_pages depth_search depth_update instruction_sets
        scan_integrator sensor_pixels shard_writer surfels wide_vectors)
tsdf_add_sources(core volume/store
  block_packing block_runs disk_file layer_codec run_file volume_container volume_file)
tsdf_add_sources(core volume/map
  admission distance_field host_spill lazy_scene map map_alignment map_live map_reading patch_feed
  sparse_volume)
tsdf_add_sources(core slam
  contours features field_alignment image_points path_error scan_points slam_frame twist)
tsdf_add_sources(core slam
  block_system depth_scales edge feature_matching frame_store joint_solve live_tracker loop_finding
  loop_vetting movers neighbours pair_agreement path_solver photo_trust places pose_graph
  APART grey_plane pair_alignment)
tsdf_add_sources(core surface/texture
  atlas canvas chart_painter chart_texels charts color_vote grey_image photo_fitting photo_set
  texturing
  APART photo_view sights)
tsdf_add_sources(core surface mesh_picture model_making model_memory model_rows)
tsdf_add_sources(core analysis
  causes clearance_grid comparison comparison_pictures depth_scores evaluation field photo_scores pictures registration
  surface_index surface_samples verdict)
tsdf_add_sources(core analysis/occupancy
  cell_facts cell_grid coded_volume floor_plan ground ground_edges map_distances map_picture
  treads vehicle_track wall_gaps)
tsdf_add_sources(core sensor
  camera coarse_view color_balance deskew exposure fixed_parts frame_packer photo_rim prepare_image
  prepare_scan raw_arrays rectify steady_view trajectory
  APART color_registration)
target_link_libraries(tsdf_core
  PUBLIC tsdf::base
  PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> hwy::hwy tsdf_found::xxhash tsdf_found::zstd)
# A struct cannot hold vectors of no fixed size, and processors that end at SSSE3 are too rare to
# compile every loop again.
set(instruction_sets "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
target_compile_definitions(tsdf_core PRIVATE ${instruction_sets})
if(NOT MSVC)
  # This flag lets the compiler turn choices into masks. No value changes.
  set_property(SOURCE sensor/color_registration.cpp volume/cpu/depth_search.cpp volume/cpu/depth_update.cpp
    volume/cpu/sensor_pixels.cpp volume/cpu/shard_writer.cpp volume/mesh/block_mesher.cpp
    slam/pair_alignment.cpp surface/editing/ghosts.cpp surface/texture/photo_view.cpp
    PROPERTY COMPILE_OPTIONS -fno-trapping-math)
endif()
if(TSDF_HAVE_CUDA)
  target_link_libraries(tsdf_core PRIVATE tsdf::cuda)
else()
  tsdf_add_sources(core rules/backend no_cuda)
endif()

# The library needs only this part of formats/, and so none of the readers' dependencies.
tsdf_add_library(writers)
tsdf_add_sources(writers io
  geometry/occupancy_file image/jpeg_encoder mesh/glb_writer mesh/mesh_export mesh/mesh_writer
  mesh/obj_materials mesh/obj_writer module_loader)
target_link_libraries(tsdf_writers
  PUBLIC tsdf::core $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
  PRIVATE tsdf_found::jpeg)
# The JSON library's errors then name the keys that lead to the fault.
target_compile_definitions(tsdf_writers PUBLIC $<BUILD_INTERFACE:JSON_DIAGNOSTICS=1>)

if(NOT TSDF_HAVE_PIPELINE)
  return()
endif()

tsdf_add_library(formats)
tsdf_add_sources(formats io array_file npy_array)
tsdf_add_sources(formats io/text heading json junit markup table text_file yaml)
tsdf_add_sources(formats io/image
  array_decoder image_file jpeg_decoder lzfse png_decoder video_file APART png_unfilter)
tsdf_add_sources(formats io/geometry
  cloud_fields cloud_file cloud_header grid_file las_file las_header las_points npz_grid
  ply_file survey_units text_cloud)
tsdf_add_sources(formats io/bags
  bag_bytes bag_file chunked_bag db3_file mcap_file realsense_messages ros1_bag ros_clouds
  ros_images ros_messages unpacking)
tsdf_add_sources(formats io/mesh glb_reader mesh_reader obj_reader web_page)
tsdf_embed(tsdf_formats viewer_html kViewerHtml io/mesh/viewer.html)
# yaml-cpp's target got its namespace in 0.8.
set(yaml yaml-cpp)
if(TARGET yaml-cpp::yaml-cpp)
  set(yaml yaml-cpp::yaml-cpp)
endif()
target_link_libraries(tsdf_formats
  PUBLIC tsdf::writers
  PRIVATE hwy::hwy tsdf_found::deflate tsdf_found::jpeg tsdf_found::zstd ICU::uc ${yaml})
target_compile_definitions(tsdf_formats PRIVATE ${instruction_sets})

tsdf_add_library(sources)
tsdf_add_sources(sources io/datasets
  camera_file colmap_model companions decode_cache folder found_poses frame_files omissions
  pairing pose_columns pose_file)
tsdf_add_sources(sources io/layouts capture polycam record3d scanner_app)
tsdf_add_sources(sources io/recordings
  pose_source recorded_camera recorded_images recorded_poses recorded_sensor recording
  recording_files ros_layout tf_tree topic_choice world_clouds)
tsdf_add_sources(sources io/layouts
  arkit_scenes array_stacks colmap depth_folder icl_nuim indexed_source layouts mvsnet nerfstudio
  other_formats replica scan_layouts scannet seven_scenes stack_files stray_scanner tum)
tsdf_add_sources(sources io/datasets
  dataset_stream frame_loader frame_survey noise_survey photo_pose read_ahead rim_survey view_survey
  visibility)
target_link_libraries(tsdf_sources PUBLIC tsdf::formats PRIVATE ${yaml})

tsdf_add_library(run)
tsdf_add_sources(run pipeline/options
  call_rows config_file dataset_defaults frame_choice frame_slice fusion_options input_rows naming
  option_table plan presets still_parts turntable)
foreach(preset Lidar Model Object Room Tabletop)
  string(TOLOWER ${preset} name)
  tsdf_embed(tsdf_run ${name}_yaml k${preset}Yaml ../config/${name}.yaml)
endforeach()
tsdf_add_sources(run pipeline/advice
  diagnosis empty_volume path_check photo_fit pose_search view_agreement view_fit)
tsdf_add_sources(run pipeline/fusion
  backend_choice carver carving_order checkpoint frame_counts fusion fusion_loop object_survey
  rank_blocks resume volume_lock)
tsdf_add_sources(run pipeline/posing
  color_balancing color_calibration dataset_photos path_parts pose_checkpoint pose_finding
  slam_input steady_turn)
tsdf_add_sources(run pipeline/suites
  difference_file digest_file field_file figures ledger_json suite_file)
target_link_libraries(tsdf_run PUBLIC tsdf::sources PRIVATE ${yaml})

tsdf_add_library(pipeline)
tsdf_add_sources(pipeline pipeline/demo depth_camera patterns room scene street)
tsdf_add_sources(pipeline pipeline
  call comparison_report frame_checks fusion_report held_out kept_work map_output mesh_output
  next_commands picture_output recording_report report reporting score_report)
tsdf_add_sources(pipeline pipeline/suites case_products case_report case_run reference suite_page)
tsdf_add_sources(pipeline pipeline/calls
  compare demo describe evaluate export fuse fuse_source fuse_to_files fusing grid_output merge mesh
  render suite)
target_link_libraries(tsdf_pipeline PUBLIC tsdf::volume PRIVATE tsdf::run)
set_target_properties(tsdf_pipeline PROPERTIES
  EXPORT_NAME pipeline INTERFACE_COMPILE_FEATURES cxx_std_17)
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  # As for tsdf::volume, a user's shared library does not export our private archives.
  set(archives libtsdf_formats.a:libtsdf_sources.a:libtsdf_run.a)
  target_link_options(tsdf_pipeline INTERFACE $<HOST_LINK:LINKER:--exclude-libs=${archives}>)
endif()
add_dependencies(tsdf_pipeline tsdf_modules)
# Our own programs find the modules beside themselves. A user's program is told where they are.
if(NOT PROJECT_IS_TOP_LEVEL)
  target_compile_definitions(tsdf_pipeline INTERFACE
    $<BUILD_INTERFACE:TSDF_MODULE_FOLDER="${PROJECT_BINARY_DIR}">)
endif()
target_compile_definitions(tsdf_pipeline INTERFACE
  $<INSTALL_INTERFACE:TSDF_MODULE_FOLDER="$<INSTALL_PREFIX>/${TSDF_PRIVATE_LIBDIR}">)

if(NOT TSDF_BUILD_PROGRAM)
  return()
endif()

tsdf_add_library(cli)
tsdf_add_sources(cli apps/cli command_line commands console process program)
target_include_directories(tsdf_cli PUBLIC .)
target_link_libraries(tsdf_cli PUBLIC tsdf::pipeline PRIVATE Boost::program_options)

add_executable(tsdf_fuse apps/cli/main.cpp)
add_executable(tsdf::fuse ALIAS tsdf_fuse)
tsdf_configure_target(tsdf_fuse)
target_link_libraries(tsdf_fuse PRIVATE tsdf::cli)
add_dependencies(tsdf_fuse tsdf_modules)
