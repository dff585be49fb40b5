find_package(rapidcheck REQUIRED)

berth_test(planning SOURCES planning_test.cc USES berth_compile rapidcheck)
