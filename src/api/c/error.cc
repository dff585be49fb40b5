#include "api/c/error.h"

#include <algorithm>

namespace berth::c {
namespace {

struct CodePair {
  ErrorCode inside;
  berth_code outside;
};
constexpr CodePair kCodes[] = {
    {ErrorCode::kInvalidArgument, BERTH_INVALID_ARGUMENT},
    {ErrorCode::kNotFound, BERTH_NOT_FOUND},
    {ErrorCode::kDataLoss, BERTH_DATA_LOSS},
    {ErrorCode::kUnimplemented, BERTH_UNIMPLEMENTED},
    {ErrorCode::kResourceExhausted, BERTH_RESOURCE_EXHAUSTED},
    {ErrorCode::kFailedPrecondition, BERTH_FAILED_PRECONDITION},
    {ErrorCode::kSystem, BERTH_SYSTEM},
};

// Stands in for any error that there is no memory to describe.
berth_error out_of_memory = ToC(ResourceExhausted("out of host memory"));

template <typename Make>
berth_error* NewError(Make make) noexcept {
  try {
    return new berth_error(make());
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  }
}

}  // namespace

berth_error ToC(const Error& error) {
  const auto* pair = std::ranges::find(kCodes, error.code(), &CodePair::inside);
  return {pair == std::end(kCodes) ? BERTH_INTERNAL : pair->outside, error};
}

berth_error* CaughtError() noexcept {
  return NewError([] {
    try {
      throw;
    } catch (const berth_error& error) {
      return error;
    } catch (...) {
      return ToC(CurrentError());
    }
  });
}

void ThrowNullArgument(std::string_view name) {
  throw InvalidArgument("the argument '{}' is null", name)
      .WithAdvice("Check the error that was returned by the call which should have made it.");
}

}  // namespace berth::c

using namespace berth;  // NOLINT(google-build-using-namespace): the C functions cannot be inside it.

berth_code berth_error_code(const berth_error* error) { return error == nullptr ? BERTH_OK : error->code; }

const char* berth_error_summary(const berth_error* error) {
  return error == nullptr ? nullptr : error->error.summary().c_str();
}

const char* berth_error_advice(const berth_error* error) {
  return error == nullptr ? nullptr : error->error.advice().c_str();
}

const char* berth_error_message(const berth_error* error) { return error == nullptr ? nullptr : error->error.what(); }

berth_error* berth_error_create(berth_code code, const char* summary, const char* advice) {
  return c::NewError([&] {
    const auto* pair = std::ranges::find(c::kCodes, code, &c::CodePair::outside);
    const Error error(pair == std::end(c::kCodes) ? ErrorCode::kInvalidArgument : pair->inside,
                      summary == nullptr ? "" : summary);
    return berth_error{code == BERTH_OK ? BERTH_INTERNAL : code, advice == nullptr ? error : error.WithAdvice(advice)};
  });
}

void berth_error_destroy(berth_error* error) {
  if (error != &c::out_of_memory) delete error;
}
