find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(NODE_SYSTEM REQUIRED IMPORTED_TARGET blkid libudev mount)

berth_library(node OWN_FLAGS
  SOURCES
    agent/agent.cc agent/event_loop.cc agent/manifest_folder.cc agent/pod_resources.cc agent/reconciler.cc
    agent/site.cc agent/status.cc
    allocation/allocator.cc allocation/cdi.cc allocation/cgroups.cc allocation/config.cc allocation/inventory.cc
    allocation/qos.cc allocation/topology.cc
    berthd/daemon.cc berthd/device_commands.cc berthd/foreground.cc berthd/show_status.cc berthd/up.cc
    berthd/volume_commands.cc
    containers/capabilities.cc containers/confinement.cc containers/launch.cc containers/oci_spec.cc
    containers/output.cc containers/pod_plan.cc containers/root_filesystem.cc containers/supervisor.cc
    host/block_device.cc host/command.cc host/descriptor.cc host/files.cc host/ledger.cc host/log.cc
    host/loop_device.cc host/mounts.cc
    manifest/catalog.cc manifest/field.cc manifest/quantity.cc manifest/read_container.cc manifest/read_pod.cc
    manifest/storage.cc
    volumes/filesystem.cc volumes/host_path.cc volumes/iscsi_disk.cc volumes/iscsi_sessions.cc volumes/ownership.cc
    volumes/pod_local.cc volumes/reservation.cc volumes/sub_path.cc volumes/volume.cc volumes/volume_spec.cc
  USES berth_base absl::strings nlohmann_json::nlohmann_json PkgConfig::NODE_SYSTEM yaml-cpp)
# The agent's time goes on system calls, so more optimisation would only slow its build.
target_compile_options(berth_node PRIVATE -Og)
target_precompile_headers(berth_node PRIVATE
  <absl/functional/function_ref.h> <fmt/format.h> <nlohmann/json.hpp> <algorithm> <chrono> <filesystem> <functional>
  <map> <memory> <mutex> <optional> <set> <span> <thread> <variant>)

# Each folder is compiled as one file, because most of a file's time goes on the same JSON and path templates. The
# build for clang-tidy, which has no precompiled headers, needs a command for each file.
if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  set_target_properties(berth_node PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources berth_node SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endif()

add_executable(berthd berthd/main.cc)
target_compile_definitions(berthd PRIVATE BERTH_VERSION="${PROJECT_VERSION}")
target_compile_options(berthd PRIVATE -O0)
target_link_libraries(berthd PRIVATE berth_node CLI11::CLI11)

install(TARGETS berthd RUNTIME DESTINATION bin)
