// Runs RapidCheck properties with a fixed seed, so that a failure is the same on every run.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>

namespace berth {

inline void ExpectAlways(void (*property)()) {
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = 500;
  const rc::detail::TestResult result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

// Both use their whole range from the first case on. RapidCheck would start with small values.
inline uint64_t AnyBits() { return *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>()); }
inline int AnyIn(int first, int limit) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(first, limit)); }

}  // namespace berth
