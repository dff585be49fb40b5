// Handlers as a user would write them for XLA:CPU. test_ffi.py compiles them against jaxlib's headers.
#include <algorithm>
#include <string>
#include <string_view>
#include <thread>

#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;
using Input = ffi::Buffer<ffi::F32>;
using Output = ffi::ResultBuffer<ffi::F32>;

// Adds to each element its place in memory, which shows the layout, and the size of the first dimension.
static ffi::Error AddPlace(Input x, Output y) {
  for (size_t i = 0; i < x.element_count(); ++i) y->typed_data()[i] = x.typed_data()[i] + i + x.dimensions()[0];
  return ffi::Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(add_place, AddPlace, ffi::Ffi::Bind().Arg<Input>().Ret<Input>());

static ffi::Error SetFirst(Input x, Output y) {
  if (x.typed_data() != y->typed_data()) return ffi::Error::InvalidArgument("this handler works in place");
  y->typed_data()[0] = -1;
  return ffi::Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(set_first, SetFirst, ffi::Ffi::Bind().Arg<Input>().Ret<Input>());

static ffi::Error ListAttributes(ffi::Dictionary all, Output y) {
  float* out = y->typed_data();
  *out++ = all.get<bool>("flag").value();
  *out++ = all.get<int8_t>("narrow").value();
  *out++ = all.get<int64_t>("wide").value();
  *out++ = all.get<float>("single").value();
  *out++ = all.get<double>("real").value();
  *out++ = all.get<std::string_view>("text").value().size();
  *out++ = all.get<ffi::Dictionary>("inner").value().get<uint32_t>("count").value();
  for (const char* name : {"numbers", "equal_numbers"}) {
    const ffi::Span<const int32_t> numbers = all.get<ffi::Span<const int32_t>>(name).value();
    out = std::copy(numbers.begin(), numbers.end(), out);
  }
  return ffi::Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(list_attributes, ListAttributes, ffi::Ffi::Bind().Attrs().Ret<Input>());

static ffi::Future NegateLater(Input x, Output y) {
  ffi::Promise promise;
  ffi::Future future(promise);
  std::thread([promise, from = x.typed_data(), to = y->typed_data()]() mutable {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (*from < 0) return promise.SetError(ffi::Error::InvalidArgument("it is negative already"));
    *to = -*from;
    promise.SetAvailable();
  }).detach();
  return future;
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(negate_later, NegateLater, ffi::Ffi::Bind().Arg<Input>().Ret<Input>());
