find_package(nlohmann_json REQUIRED)

berth_library(runtime
  SOURCES buffer.cc event.cc executable.cc host_functions.cc host_view.cc polymorphic_executable.cc trace.cc
    memory_limit.cc parallel_executable.cc placement_summary.cc rendezvous.cc spread_array.cc team.cc
  USES berth_compile nlohmann_json::nlohmann_json)
