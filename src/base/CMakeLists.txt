find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

berth_library(base
  SOURCES cancellation.cc crc32c.cc error.cc file.cc protobuf.cc strided_copy.cc thread_pool.cc
  USES absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::inlined_vector fmt::fmt Threads::Threads)

# Most of the time that a file takes to compile goes on these.
target_precompile_headers(berth_base PRIVATE
  <absl/container/flat_hash_map.h> <absl/container/inlined_vector.h> <absl/functional/function_ref.h> <fmt/format.h>
  <algorithm> <deque> <filesystem> <functional> <map> <memory> <optional> <span> <string> <variant> <vector>)
