#include "api/ffi/services.h"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/error.h"

namespace berth::ffi {
namespace {

// Failures are numbered as in gRPC.
constexpr int kResourceExhausted = 8;
constexpr int kUnimplemented = 12;

struct NewFailureArguments {
  Header header;
  const char* message;
  int code;
};

Failure* NewFailure(NewFailureArguments* call) { return new Failure{call->message, call->code}; }

struct FailureDetails {
  Header header;
  const Failure* failure;
  const char* message;
  int code;  // Only later versions have this field.
};

void GetFailureDetails(FailureDetails* call) {
  call->message = call->failure->message.c_str();
  if (call->header.struct_size > offsetof(FailureDetails, code)) call->code = call->failure->code;
}

struct DeleteFailureArguments {
  Header header;
  Failure* failure;
};

void DeleteFailure(DeleteFailureArguments* call) { delete call->failure; }

struct AllocateArguments {
  Header header;
  void* context;
  size_t size;
  size_t alignment;
  void* data;
};

Failure* Allocate(AllocateArguments* call) {
  if (posix_memalign(&call->data, std::max(call->alignment, sizeof(void*)), call->size) == 0) return nullptr;
  return new Failure{fmt::format("cannot allocate {} bytes", call->size), kResourceExhausted};
}

struct FreeArguments {
  Header header;
  void* context;
  size_t size;
  void* data;
};

Failure* Free(FreeArguments* call) {
  std::free(call->data);
  return nullptr;
}

struct ScheduleArguments {
  Header header;
  void* context;
  void (*task)(void* data);
  void* data;
};

// Berth's pool runs loops and not single tasks, so a handler's pool is the one thread that it is already on.
Failure* Schedule(ScheduleArguments* call) {
  call->task(call->data);
  return nullptr;
}

struct CountThreadsArguments {
  Header header;
  void* context;
  int64_t* count;
};

Failure* CountThreads(CountThreadsArguments* call) {
  *call->count = 1;
  return nullptr;
}

struct FutureArguments {
  Header header;
  Future* future;
  Failure* failure;  // Only FailFuture has this field.
};

Failure* NewFuture(FutureArguments* call) {
  call->future = new Future(Event::Pending());
  return nullptr;
}

// These two work on a copy, because the thread that waits deletes the future as soon as it is complete.
Failure* CompleteFuture(FutureArguments* call) {
  Future(*call->future).Complete();
  return nullptr;
}

Failure* FailFuture(FutureArguments* call) {
  const std::unique_ptr<Failure> failure(call->failure);
  Future(*call->future).Complete(FailedPrecondition("{}", failure->message));
  return nullptr;
}

Failure* Refuse(void* /*arguments*/) {
  return new Failure{"Berth gives handlers no state, user data, stream, run id or device ordinal", kUnimplemented};
}

}  // namespace

struct Services {
  using Refused = Failure* (*)(void*);

  struct Version {
    Header header = {.struct_size = sizeof(Version)};
    int major_version = 0;
    int minor_version = 3;
  };

  Header header = {.struct_size = sizeof(Services)};
  Version version;
  const void* internals_of_xla = nullptr;
  decltype(&NewFailure) new_failure = NewFailure;
  decltype(&GetFailureDetails) get_failure_details = GetFailureDetails;
  decltype(&DeleteFailure) delete_failure = DeleteFailure;
  Refused register_handler = Refuse;
  Refused get_stream = Refuse;
  Refused register_type = Refuse;
  Refused get_user_data = Refuse;
  Refused set_state = Refuse;
  Refused get_state = Refuse;
  decltype(&Allocate) allocate = Allocate;
  decltype(&Free) free = Free;
  decltype(&Schedule) schedule = Schedule;
  decltype(&CountThreads) count_threads = CountThreads;
  decltype(&NewFuture) new_future = NewFuture;
  decltype(&CompleteFuture) complete_future = CompleteFuture;
  decltype(&FailFuture) fail_future = FailFuture;
  Refused get_run_id = Refuse;
  Refused get_device_ordinal = Refuse;
  // Handlers that are built with later headers call these without looking at the version.
  Refused find_extension = Refuse;
  Refused get_options = Refuse;
  Refused get_logical_device = Refuse;
};

const Services& GetServices() {
  static constexpr Services kServices;
  return kServices;
}

}  // namespace berth::ffi
