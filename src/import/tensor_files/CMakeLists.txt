find_package(absl REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
# libzip's own CMake package insists on its command-line tools, which Debian ships apart.
find_library(LIBZIP zip REQUIRED)

berth_library(tensor_files
  SOURCES host_tensor.cc npy.cc npy_header.cc safetensors.cc tensor_file.cc zip_archive.cc
  USES berth_ir absl::strings nlohmann_json::nlohmann_json ${LIBZIP} ZLIB::ZLIB)
