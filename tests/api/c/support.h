#pragma once

#include <gmock/gmock.h>

#include <berth/berth.hpp>
#include <string>

namespace berth {

// Matches a function that throws an Error with this code, and with `text` in its summary or advice.
inline auto Reports(berth_code code, const std::string& text) {
  const auto has_text = testing::Property(&Error::what, testing::HasSubstr(text));
  return testing::Throws<Error>(testing::AllOf(has_text, testing::Property(&Error::code, code)));
}

class ApiTest : public testing::Test {
 protected:
  Tensor Floats(std::initializer_list<float> values) const {
    return Tensor::Create(cpu_, {std::ssize(values)}, values);
  }

  Context context_{{.thread_count = 2, .cpu_device_count = 2}};
  Device cpu_ = context_.device();
  Device other_cpu_ = context_.device("cpu:1");
};

}  // namespace berth
