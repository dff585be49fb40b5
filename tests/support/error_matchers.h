#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/error.h"

namespace berth {

// Matches a function that throws an Error with this code, and with `text` in its summary or advice.
inline auto Fails(ErrorCode code, const std::string& text) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::code, code), testing::Property(&Error::what, testing::HasSubstr(text))));
}

}  // namespace berth
