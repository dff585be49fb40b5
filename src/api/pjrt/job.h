// A job of several processes, which the client coordinates through a store of keys and values.
#pragma once

#include <memory>
#include <optional>

#include "api/pjrt/abi.h"
#include "api/pjrt/error.h"
#include "runtime/transport.h"

namespace berth::pjrt {

struct StoreGetArguments;
struct StorePutArguments;

struct StoreCallbacks {
  ErrorHandle* (*get)(StoreGetArguments* call);
  void* get_context;
  ErrorHandle* (*put)(StorePutArguments* call);
  void* put_context;
};

// From the options that a client is created with. Empty for a process that works alone.
std::optional<Job> ReadJob(Array<NamedValue> options, const StoreCallbacks& store);

// Loads the transport's module from beside the plugin, and connects to the other processes.
std::unique_ptr<Transport> Connect(const Job& job);

}  // namespace berth::pjrt
