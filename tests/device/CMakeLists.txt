berth_test(device SOURCES cpu_limits_test.cc device_name_test.cc topology_test.cc USES berth_device)
