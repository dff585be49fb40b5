berth_library(device
  SOURCES cpu_limits.cc cpu_model.cc device_name.cc
  USES berth_base absl::strings)
