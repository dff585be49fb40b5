# A module of its own, so that only a job of several processes needs Gloo and the libraries behind it.
option(BERTH_WITH_GLOO "Build the transport for jobs of several processes" ON)
if(NOT BERTH_WITH_GLOO)
  return()
endif()

find_library(GLOO_LIBRARY gloo REQUIRED)
add_library(berth_gloo MODULE gloo_transport.cc)
target_link_libraries(berth_gloo PRIVATE berth_base ${GLOO_LIBRARY})
target_link_options(berth_gloo PRIVATE LINKER:--no-undefined)
add_dependencies(berth_pjrt berth_gloo)

install(TARGETS berth_gloo LIBRARY DESTINATION lib)
