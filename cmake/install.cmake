# What `cmake --install` and the wheel hold for those who embed Berth. The programs install themselves.

include(CMakePackageConfigHelpers)

install(TARGETS berth_c EXPORT berth LIBRARY DESTINATION lib COMPONENT library INCLUDES DESTINATION include)
install(DIRECTORY include/berth DESTINATION include COMPONENT library)

# The library's own dependencies are private, so the list of its targets is all the package that find_package needs.
install(EXPORT berth FILE berthConfig.cmake NAMESPACE berth:: DESTINATION lib/cmake/berth COMPONENT library)
write_basic_package_version_file(berthConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_BINARY_DIR}/berthConfigVersion.cmake DESTINATION lib/cmake/berth COMPONENT library)

configure_file(cmake/berth.pc.in berth.pc @ONLY)
install(FILES ${CMAKE_BINARY_DIR}/berth.pc DESTINATION lib/pkgconfig COMPONENT library)

# These packages' code is inside Berth's binaries, so their licences go wherever those do.
if(SKBUILD)
  set(notices ${SKBUILD_METADATA_DIR}/licenses)
else()
  set(notices share/doc/berth)
  install(FILES LICENSE DESTINATION ${notices} COMPONENT library)
endif()
foreach(package liblapack-dev libblas-dev libabsl-dev libcli11-dev libdlpack-dev libflatbuffers-dev libfmt-dev libhwy-dev
                libxbyak-dev nlohmann-json3-dev)
  string(REGEX REPLACE "^lib|3?-dev$" "" name ${package})
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  install(FILES ${notice} DESTINATION ${notices}/third-party RENAME ${name}.txt COMPONENT library)
endforeach()
