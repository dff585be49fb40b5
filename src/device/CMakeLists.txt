find_package(absl REQUIRED)

berth_library(device
  SOURCES cpu_limits.cc cpu_model.cc device_name.cc
  USES berth_base absl::strings)
