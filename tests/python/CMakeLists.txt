set(environment
  PYTHONPATH=${PROJECT_BINARY_DIR}/python
  PYTHONDONTWRITEBYTECODE=1
  TSDF_PROGRAM=$<TARGET_FILE:tsdf_fuse>)

foreach(name Analysis Arrays Bags Bag_Cameras Bag_Files Bag_Poses Budget Captures Cuda Docs Fuse
             Live Models Samples Sensors Surveys Threads Tracking Types Volume)
  string(TOLOWER ${name} file)
  add_test(NAME Python.${name}
    COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider
            ${CMAKE_CURRENT_SOURCE_DIR}/test_${file}.py)
  set_tests_properties(Python.${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endforeach()
# Without PyTorch and a GPU, pytest finds nothing to run in it.
set_tests_properties(Python.Cuda PROPERTIES SKIP_RETURN_CODE 5)
