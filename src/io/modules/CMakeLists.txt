# A module is loaded when a run first needs it. It keeps a large library, and the time that loading
# it takes, out of every other run.

add_custom_target(tsdf_modules)
# The targets of those that this build has.
set(TSDF_MODULES "")

function(tsdf_add_module name)
  add_library(tsdf_${name} MODULE ${name}_module.cpp)
  tsdf_configure_target(tsdf_${name})
  set_target_properties(tsdf_${name} PROPERTIES PREFIX "" SUFFIX ".module")
  target_link_libraries(tsdf_${name} PRIVATE tsdf::base ${ARGN})
  add_dependencies(tsdf_modules tsdf_${name})
  set(TSDF_MODULES ${TSDF_MODULES} tsdf_${name} PARENT_SCOPE)
endfunction()

if(TSDF_HAVE_OPENCV)
  tsdf_add_module(opencv opencv_core opencv_imgcodecs)
endif()
if(TSDF_HAVE_OPENEXR)
  tsdf_add_module(exr OpenEXR::OpenEXR)
endif()
if(TSDF_HAVE_FFMPEG)
  tsdf_add_module(video tsdf_found::avformat tsdf_found::avcodec tsdf_found::avutil)
endif()
if(TSDF_HAVE_PCL)
  tsdf_add_module(pcl pcl_common pcl_io)
endif()
if(TSDF_HAVE_VTK)
  tsdf_add_module(vtk VTK::CommonCore VTK::CommonDataModel VTK::IOXML)
endif()
if(TSDF_HAVE_ZIP)
  tsdf_add_module(zip tsdf_found::zip)
endif()
if(TSDF_HAVE_BAGS)
  tsdf_add_module(bag tsdf_found::sqlite3 tsdf_found::lz4 tsdf_found::bz2)
endif()
if(TSDF_HAVE_LASZIP)
  tsdf_add_module(laz tsdf_found::laszip)
endif()
set(TSDF_MODULES ${TSDF_MODULES} PARENT_SCOPE)

set(from_program .)
if(TSDF_INSTALL)
  file(RELATIVE_PATH from_program
       ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/tsdf_fuse)
endif()
set_property(SOURCE ../module_loader.cpp TARGET_DIRECTORY tsdf_writers PROPERTY
  COMPILE_DEFINITIONS TSDF_INSTALLED_MODULES="${from_program}")
