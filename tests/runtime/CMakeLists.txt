berth_test(runtime SOURCES buffer_test.cc event_test.cc trace_test.cc USES berth_cpu berth_runtime)
