find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

berth_library(base
  SOURCES error.cc file.cc strided_copy.cc thread_pool.cc
  USES absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::inlined_vector fmt::fmt Threads::Threads)
