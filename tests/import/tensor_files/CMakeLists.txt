berth_test(tensor_files SOURCES tensor_file_test.cc USES berth_tensor_files)
