#include "import/tensor_files/host_tensor.h"

#include <cstdlib>

#include "base/error.h"
#include "base/file.h"

namespace berth {

NewBytes::NewBytes(size_t size) : size_(size) {
  constexpr size_t kAlignment = 64;
  void* address = nullptr;
  const bool overflows = size + MappedFile::kPadding < size;
  if (overflows || posix_memalign(&address, kAlignment, size + MappedFile::kPadding) != 0) {
    throw ResourceExhausted("cannot allocate {} bytes of host memory", size);
  }
  storage_.reset(static_cast<std::byte*>(address), std::free);
}

}  // namespace berth
