find_package(rapidcheck REQUIRED)

berth_test(ir SOURCES ir_test.cc numbers_test.cc USES berth_ir rapidcheck)
