berth_library(api
  SOURCES devices.cc ffi/handler.cc ffi/services.cc
  USES berth_cpu berth_device berth_runtime)

add_subdirectory(pjrt)
add_subdirectory(gloo)
