#include "base/error.h"

#include <cerrno>
#include <cstring>
#include <new>

namespace berth {
namespace {

const char* GeneralAdvice(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
      return "Correct the input and try again.";
    case ErrorCode::kNotFound:
      return "Check the name and try again.";
    case ErrorCode::kDataLoss:
      return "The file is damaged or incomplete: copy or export it again.";
    case ErrorCode::kUnimplemented:
      return "Berth cannot run this: rewrite that part of the program, or run it on another platform.";
    case ErrorCode::kResourceExhausted:
      return "Use smaller arrays, free the ones that are no longer needed, or give the process more memory.";
    case ErrorCode::kFailedPrecondition:
      return "Check the order of the calls that led here.";
    case ErrorCode::kSystem:
      return "Check the path, its permissions and the free space.";
    case ErrorCode::kInternal:
      break;
  }
  return "This is a bug in Berth: please report it with the program that caused it.";
}

}  // namespace

Error::Error(ErrorCode code, std::string summary) : Error(code, std::move(summary), GeneralAdvice(code)) {}

Error::Error(ErrorCode code, std::string summary, std::string advice)
    : code_(code),
      summary_(std::move(summary)),
      advice_(std::move(advice)),
      message_(fmt::format("{}\n  advice: {}", summary_, advice_)) {}

Error Error::WithAdvice(std::string advice) const { return {code_, summary_, std::move(advice)}; }

Error Error::WithContext(std::string_view context) const {
  if (context.empty()) return *this;
  return {code_, fmt::format("{}: {}", context, summary_), advice_};
}

Error CurrentError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return ResourceExhausted("out of host memory");
  } catch (const std::exception& error) {
    return Internal("{}", error.what());
  } catch (...) {
    return Internal("unknown exception");
  }
}

Error SystemError(int error_number, std::string_view action) {
  ErrorCode code = ErrorCode::kSystem;
  if (error_number == ENOENT) code = ErrorCode::kNotFound;
  if (error_number == ENOMEM) code = ErrorCode::kResourceExhausted;
  return {code, fmt::format("{}: {} ({})", action, strerrorname_np(error_number), strerrordesc_np(error_number))};
}

Error FormatError(ErrorCode code, fmt::string_view format, fmt::format_args args) {
  return {code, fmt::vformat(format, args)};
}

void ThrowCheckFailure(const char* condition, const char* file, int line) {
  throw Internal("{}:{}: expected {}", file, line, condition);
}

}  // namespace berth
