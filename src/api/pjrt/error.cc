#include "api/pjrt/error.h"

#include <cstring>
#include <memory>

#include "api/pjrt/function_table.h"

namespace berth::pjrt {

// Newer clients call these in place of the functions in the main table.
struct ErrorMethods {
  size_t struct_size = sizeof(ErrorMethods);
  size_t instance_size = sizeof(const ErrorMethods*);
  void* extensions = nullptr;
  void (*destroy)(ErrorHandle* error);
  void (*message)(const ErrorHandle* error, const char** data, size_t* size);
  int (*code)(const ErrorHandle* error);
  void (*for_each_payload)(const ErrorHandle* error, void* visitor, void* visitor_argument);
};

struct ErrorHandle {
  const ErrorMethods* methods;  // The client expects this first.
  int code;
  Error error;
};

namespace {

constexpr ErrorMethods kErrorMethods = {
    .destroy = [](ErrorHandle* error) { delete error; },
    .message =
        [](const ErrorHandle* error, const char** data, size_t* size) {
          *data = error->error.what();
          *size = std::strlen(error->error.what());
        },
    .code = [](const ErrorHandle* error) { return error->code; },
    .for_each_payload = [](const ErrorHandle* /*error*/, void* /*visitor*/, void* /*visitor_argument*/) {},
};

// PJRT numbers its errors as gRPC does.
int StatusNumber(ErrorCode code) {
  switch (code) {
    case ErrorCode::kSystem:
      return 2;
    case ErrorCode::kInvalidArgument:
      return 3;
    case ErrorCode::kNotFound:
      return 5;
    case ErrorCode::kResourceExhausted:
      return 8;
    case ErrorCode::kFailedPrecondition:
      return 9;
    case ErrorCode::kUnimplemented:
      return 12;
    case ErrorCode::kDataLoss:
      return 15;
    case ErrorCode::kInternal:
      break;
  }
  return 13;
}

void Destroy(Action<ErrorHandle>& call) { delete call.object; }
void GetMessage(Query<ErrorHandle, Text>& call) { call.answer = ArrayOf(std::string_view(call.object->error.what())); }
void GetCode(Query<ErrorHandle, int>& call) { call.answer = call.object->code; }
// Berth's errors carry no payloads.
void ForEachPayload(Action<ErrorHandle>& /*call*/) {}

}  // namespace

ErrorHandle* NewErrorHandle(const Error& error) {
  return new ErrorHandle{.methods = &kErrorMethods, .code = StatusNumber(error.code()), .error = error};
}

void ThrowIfError(ErrorHandle* handle) {
  const std::unique_ptr<ErrorHandle> owned(handle);
  if (owned != nullptr) throw Error(owned->error);
}

void AddErrorFunctions(FunctionTable& table) {
  table.Set<Destroy>(Slot::kErrorDestroy);
  table.Set<GetMessage>(Slot::kErrorMessage);
  table.Set<GetCode>(Slot::kErrorCode);
  table.Set<ForEachPayload>(Slot::kErrorForEachPayload);
}

}  // namespace berth::pjrt
