berth_test(runtime
  SOURCES buffer_test.cc cancellation_test.cc event_test.cc host_view_test.cc polymorphic_executable_test.cc trace_test.cc
    rendezvous_test.cc
  USES berth_api berth_cpu berth_import berth_runtime)
