find_package(GTest REQUIRED)

foreach(layer base device ir import compile runtime backends api)
  add_subdirectory(${layer})
endforeach()
