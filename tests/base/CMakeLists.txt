berth_test(files SOURCES crc32c_test.cc file_test.cc strided_copy_test.cc USES berth_base)
berth_test(thread_pool SOURCES thread_pool_test.cc USES berth_base)
