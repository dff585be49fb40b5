find_package(absl REQUIRED)
find_library(HWLOC_LIBRARY hwloc REQUIRED)

berth_library(device
  SOURCES cpu_limits.cc cpu_model.cc device_name.cc topology.cc
  USES berth_base absl::strings ${HWLOC_LIBRARY})
