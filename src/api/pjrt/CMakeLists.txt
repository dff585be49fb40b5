add_library(berth_pjrt MODULE
  buffer.cc client.cc compile_options.cc compiled_program.cc device.cc element_types.cc error.cc event.cc executable.cc
  function_table.cc host_functions.cc job.cc plugin.cc profiler.cc shardings.cc transfer.cc)
target_compile_definitions(berth_pjrt PRIVATE BERTH_VERSION="${PROJECT_VERSION}")
target_link_libraries(berth_pjrt PRIVATE berth_api berth_import)

# Hidden visibility does not cover the standard library's templates, so a list makes sure of what is exported.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(berth_pjrt PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
set_target_properties(berth_pjrt PROPERTIES LINK_DEPENDS ${exports})

install(TARGETS berth_pjrt LIBRARY DESTINATION lib)
