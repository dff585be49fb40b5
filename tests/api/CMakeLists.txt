berth_test(api SOURCES device_group_test.cc devices_test.cc op_cache_test.cc USES berth_api berth_eager berth_import)
berth_test(c_api SOURCES c/call_test.cc c/tensor_test.cc USES berth_c)
berth_test(session SOURCES session_test.cc USES berth_session)
