find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(berth
  agent.cc bench.cc check/check.cc check/comparison.cc check/test_case.cc devices.cc inputs.cc inspect.cc interruption.cc
  main.cc open_model.cc placement_graph.cc run.cc tensor_names.cc)
target_compile_definitions(berth PRIVATE BERTH_VERSION="${PROJECT_VERSION}")
target_link_libraries(berth PRIVATE berth_session berth_tensor_files CLI11::CLI11 nlohmann_json::nlohmann_json)
# These two are mostly header libraries that run once, and optimising them would double their build time.
set_source_files_properties(main.cc devices.cc PROPERTIES COMPILE_OPTIONS -O0)

install(TARGETS berth RUNTIME DESTINATION bin)
