list(APPEND components program)

set_target_properties(tsdf_fuse PROPERTIES EXPORT_NAME fuse)
install(TARGETS tsdf_fuse EXPORT program RUNTIME COMPONENT program)
install(EXPORT program NAMESPACE tsdf:: FILE program-targets.cmake
        DESTINATION ${package_folder} COMPONENT program)
install(FILES ${PROJECT_SOURCE_DIR}/cmake/suite.cmake ${PROJECT_SOURCE_DIR}/cmake/suite_cases.cmake
        DESTINATION ${package_folder} COMPONENT program)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/config
        DESTINATION ${CMAKE_INSTALL_DATADIR}/tsdf_fuse COMPONENT program)

set(manual_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/tsdf-fuse)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
  DESTINATION ${manual_folder} COMPONENT program)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${manual_folder} COMPONENT program)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE RENAME copyright
        DESTINATION ${manual_folder} COMPONENT program)

# The program itself tells its commands and options, so it has to run here.
if(UNIX AND NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT tsdf_fuse.1.gz
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:tsdf_fuse> -DVERSION=${PROJECT_VERSION}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/write_man_page.cmake
    DEPENDS tsdf_fuse write_man_page.cmake tsdf_fuse.1.in
    VERBATIM)
  add_custom_target(tsdf_man_page ALL DEPENDS tsdf_fuse.1.gz)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tsdf_fuse.1.gz
          DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT program)
endif()

if(TARGET tsdf_fuse_mpi)
  list(APPEND components mpi)
  install(TARGETS tsdf_fuse_mpi RUNTIME COMPONENT mpi)
  install(FILES ${PROJECT_SOURCE_DIR}/LICENSE RENAME copyright
          DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/tsdf-fuse-mpi COMPONENT mpi)
endif()
