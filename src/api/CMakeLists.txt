find_package(absl REQUIRED)

berth_library(api
  SOURCES device_group.cc devices.cc ffi/handler.cc ffi/services.cc interrupt.cc
  USES berth_cpu berth_device berth_runtime)

berth_library(session
  SOURCES session.cc session/graph_program.cc session/stablehlo_model.cc session/summary_log.cc
    session/tensorflow_model.cc
  USES berth_api berth_import berth_tensorflow absl::strings)

berth_library(eager
  SOURCES eager/op_cache.cc eager/op_module.cc
  USES berth_import berth_runtime)

add_subdirectory(c)
add_subdirectory(pjrt)
add_subdirectory(gloo)
