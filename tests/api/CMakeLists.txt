berth_test(api SOURCES devices_test.cc USES berth_api)
