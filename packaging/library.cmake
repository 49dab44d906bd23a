list(APPEND components library)

set(public tsdf_volume)
set(private base core writers)
set(cuda_version "")
if(TSDF_HAVE_CUDA)
  list(APPEND public tsdf_device)
  list(APPEND private cuda)
  set(cuda_version ${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR})
  # For a project with no CUDA of its own, on a machine with no toolkit.
  get_target_property(cuda_runtime CUDA::cudart_static IMPORTED_LOCATION)
  get_filename_component(cuda_runtime_name ${cuda_runtime} NAME)
  file(REAL_PATH ${cuda_runtime} cuda_runtime)
  install(FILES ${cuda_runtime} RENAME ${cuda_runtime_name}
          DESTINATION ${TSDF_PRIVATE_LIBDIR} COMPONENT library)
endif()

install(TARGETS ${public} EXPORT library ARCHIVE COMPONENT library)
foreach(name IN LISTS private)
  set_target_properties(tsdf_${name} PROPERTIES EXPORT_NAME private_${name})
  install(TARGETS tsdf_${name} EXPORT library
          ARCHIVE DESTINATION ${TSDF_PRIVATE_LIBDIR} COMPONENT library)
endforeach()
if(TSDF_HAVE_PIPELINE)
  install(TARGETS tsdf_pipeline EXPORT pipeline ARCHIVE COMPONENT library)
  foreach(name formats sources run)
    set_target_properties(tsdf_${name} PROPERTIES EXPORT_NAME private_${name})
    install(TARGETS tsdf_${name} EXPORT pipeline
            ARCHIVE DESTINATION ${TSDF_PRIVATE_LIBDIR} COMPONENT library)
  endforeach()
  install(EXPORT pipeline NAMESPACE tsdf:: FILE pipeline-targets.cmake
          DESTINATION ${package_folder} COMPONENT library)
endif()
if(TSDF_MODULES)
  # Debian's package of the program has them, and that of the library recommends it.
  install(TARGETS ${TSDF_MODULES} LIBRARY DESTINATION ${TSDF_PRIVATE_LIBDIR} COMPONENT program)
endif()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/tsdf TYPE INCLUDE COMPONENT library)
install(EXPORT library NAMESPACE tsdf:: FILE library-targets.cmake
        DESTINATION ${package_folder} COMPONENT library)

include(CMakePackageConfigHelpers)
configure_package_config_file(tsdf_fuse-config.cmake.in tsdf_fuse-config.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS TSDF_PRIVATE_LIBDIR
  NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(tsdf_fuse-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tsdf_fuse-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/tsdf_fuse-config-version.cmake
              ${PROJECT_SOURCE_DIR}/cmake/find_library.cmake
        DESTINATION ${package_folder} COMPONENT library)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE RENAME copyright
        DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/libtsdf-fuse-dev COMPONENT library)
