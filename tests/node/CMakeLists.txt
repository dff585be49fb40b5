berth_test(node SOURCES allocation_test.cc quantity_test.cc reconciler_test.cc USES berth_node)

# The Python tests preload this into the agent.
add_library(berth_faults MODULE faults.cc)
target_link_libraries(berth_faults PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(berth_faults PROPERTIES CXX_VISIBILITY_PRESET default)
