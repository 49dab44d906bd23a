# Each test is a script that uses this project from outside, as a user would.

# Other builds get this one's tools and flags. Equal commands also let a compiler cache serve them.
set(settings "")
foreach(name BUILD_TYPE CONFIGURATION_TYPES MAKE_PROGRAM PREFIX_PATH TOOLCHAIN_FILE
             CXX_COMPILER CXX_COMPILER_LAUNCHER CXX_FLAGS CXX_FLAGS_RELEASE CUDA_COMPILER
             CUDA_COMPILER_LAUNCHER CUDA_FLAGS CUDA_HOST_COMPILER CUDA_ARCHITECTURES)
  if(CMAKE_${name} AND (TSDF_HAVE_CUDA OR NOT name MATCHES "^CUDA"))
    string(APPEND settings "set(CMAKE_${name} [[${CMAKE_${name}}]] CACHE STRING \"\")\n")
  endif()
endforeach()
if(UNIX AND CMAKE_CXX_COMPILER_LAUNCHER)
  # This is where subproject.cmake builds the library again.
  set(launcher ${CMAKE_CURRENT_SOURCE_DIR}/share_unity_files
      ${CMAKE_CURRENT_BINARY_DIR}/parent/_deps/tsdf_fuse-build ${PROJECT_BINARY_DIR}
      ${CMAKE_CXX_COMPILER_LAUNCHER})
  string(APPEND settings "set(CMAKE_CXX_COMPILER_LAUNCHER [[${launcher}]] CACHE STRING \"\" FORCE)\n")
endif()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/settings.cmake "${settings}")
configure_file(common.cmake.in common.cmake @ONLY)

function(tsdf_add_build_test name script)
  add_test(NAME Build.${name}
    COMMAND ${CMAKE_COMMAND} -DCOMMON=${CMAKE_CURRENT_BINARY_DIR}/common.cmake -DCONFIG=$<CONFIG>
            -P ${CMAKE_CURRENT_SOURCE_DIR}/${script}.cmake)
  set_tests_properties(Build.${name} PROPERTIES LABELS build ${ARGN})
endfunction()

tsdf_add_build_test(PartsThatAreOffAreNotNeeded optional_parts)
if(UNIX)
  tsdf_add_build_test(FindsTheMachinesOwnGpus gpu_architectures)
endif()
tsdf_add_build_test(WorksInsideAnotherProject subproject)
if(TSDF_INSTALL)
  tsdf_add_build_test(InstallsAndMoves install FIXTURES_SETUP prefix)
  tsdf_add_build_test(InstalledProgramRuns installed_program FIXTURES_REQUIRED prefix)
  tsdf_add_build_test(InstalledLibraryLinks installed_library FIXTURES_REQUIRED prefix)
  tsdf_add_build_test(ExamplesUseTheInstalledPackage examples FIXTURES_REQUIRED prefix)
endif()
