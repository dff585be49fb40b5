berth_test(runtime
  SOURCES buffer_test.cc event_test.cc polymorphic_executable_test.cc trace_test.cc
  USES berth_api berth_cpu berth_import berth_runtime)
