add_library(berth_pjrt MODULE
  buffer.cc client.cc compile_options.cc compiled_program.cc device.cc element_types.cc error.cc event.cc executable.cc
  function_table.cc host_functions.cc job.cc plugin.cc profiler.cc shardings.cc transfer.cc)
target_compile_definitions(berth_pjrt PRIVATE BERTH_VERSION="${PROJECT_VERSION}")
target_link_libraries(berth_pjrt PRIVATE berth_api berth_import)
berth_export_only(berth_pjrt ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

install(TARGETS berth_pjrt LIBRARY DESTINATION lib)
