find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

# The command has the name `berth` among the targets.
add_library(berth_c SHARED call.cc context.cc dlpack.cc dtypes.cc error.cc kernel_registry.cc model.cc op.cc tensor.cc)
set_target_properties(berth_c PROPERTIES OUTPUT_NAME berth EXPORT_NAME berth)
target_include_directories(berth_c PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_include_directories(berth_c SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
target_link_libraries(berth_c PRIVATE berth_eager berth_session)
set_source_files_properties(context.cc PROPERTIES COMPILE_DEFINITIONS BERTH_VERSION="${PROJECT_VERSION}")
berth_export_only(berth_c ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# A wheel cannot hold the links that a versioned name comes with.
if(NOT SKBUILD)
  set_target_properties(berth_c PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()
