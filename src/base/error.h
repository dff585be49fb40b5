// The one way Berth reports a failure. Libraries throw Error; the edges (PJRT, the command line) catch it.
#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <string_view>
#include <utility>

namespace berth {

enum class ErrorCode {
  kInvalidArgument,     // The input breaks a rule.
  kNotFound,            // A file, device or function that was named does not exist.
  kDataLoss,            // A file is truncated or corrupt.
  kUnimplemented,       // The input is valid, and Berth cannot run it.
  kResourceExhausted,   // Memory or another limit ran out.
  kFailedPrecondition,  // An object is in the wrong state, such as a buffer that was donated.
  kSystem,              // The operating system refused.
  kInternal,            // A bug in Berth.
};

// Says what failed (the summary) and what to do next (the advice).
//
//   throw InvalidArgument("add: operand types must match, got {} and {}", a, b).WithAdvice("Convert one of them.");
class Error : public std::exception {
 public:
  // Starts with the general advice for `code`; replace it wherever something more specific can be said.
  Error(ErrorCode code, std::string summary);

  [[nodiscard]] Error WithAdvice(std::string advice) const;
  // Puts `context` (a file, an op, a source line) in front of the summary.
  [[nodiscard]] Error WithContext(std::string_view context) const;

  ErrorCode code() const { return code_; }
  const std::string& summary() const { return summary_; }
  const std::string& advice() const { return advice_; }
  // The summary, then the advice on a line of its own.
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  Error(ErrorCode code, std::string summary, std::string advice);

  ErrorCode code_;
  std::string summary_;
  std::string advice_;
  std::string message_;
};

// The exception being handled, as an Error. Call it inside `catch (...)`.
Error CurrentError();

// "`action`: ENOENT (No such file or directory)".
Error SystemError(int error_number, std::string_view action);

Error FormatError(ErrorCode code, fmt::string_view format, fmt::format_args args);

template <typename... Args>
Error InvalidArgument(fmt::format_string<Args...> format, Args&&... args) {
  return FormatError(ErrorCode::kInvalidArgument, format, fmt::make_format_args(args...));
}
template <typename... Args>
Error NotFound(fmt::format_string<Args...> format, Args&&... args) {
  return FormatError(ErrorCode::kNotFound, format, fmt::make_format_args(args...));
}
template <typename... Args>
Error DataLoss(fmt::format_string<Args...> format, Args&&... args) {
  return FormatError(ErrorCode::kDataLoss, format, fmt::make_format_args(args...));
}
template <typename... Args>
Error Unimplemented(fmt::format_string<Args...> format, Args&&... args) {
  return FormatError(ErrorCode::kUnimplemented, format, fmt::make_format_args(args...));
}
template <typename... Args>
Error ResourceExhausted(fmt::format_string<Args...> format, Args&&... args) {
  return FormatError(ErrorCode::kResourceExhausted, format, fmt::make_format_args(args...));
}
template <typename... Args>
Error FailedPrecondition(fmt::format_string<Args...> format, Args&&... args) {
  return FormatError(ErrorCode::kFailedPrecondition, format, fmt::make_format_args(args...));
}
template <typename... Args>
Error Internal(fmt::format_string<Args...> format, Args&&... args) {
  return FormatError(ErrorCode::kInternal, format, fmt::make_format_args(args...));
}

[[noreturn]] void ThrowCheckFailure(const char* condition, const char* file, int line);

}  // namespace berth

// States an invariant of Berth's own code. It throws, because Berth runs inside other people's processes.
#define BERTH_CHECK(condition) ((condition) ? void() : ::berth::ThrowCheckFailure(#condition, __FILE_NAME__, __LINE__))
