// How the processes of one job reach each other. The implementation is a module of its own, loaded when it is needed.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "base/error.h"

namespace berth {

// Safe to call from any thread. Once it has failed, every call fails.
class Transport {
 public:
  struct Message {
    int process;
    uint64_t tag;  // Messages between two processes that have one tag arrive in order.
    std::span<std::byte> bytes;
  };

  virtual ~Transport() = default;
  // Returns when all the messages have gone and come. Throws an error that names the process which failed or vanished.
  virtual void Transfer(std::span<const Message> outgoing, std::span<const Message> incoming) = 0;
  // Ends every wait in this process, and those for it in the others, with `cause`.
  virtual void Fail(const Error& cause) = 0;
};

// What the job's coordinator provides: this process's place, and a store that all of them share.
struct Job {
  int process = 0;
  int process_count = 1;
  std::string address;  // Of the network interface through which the others reach this process.
  std::chrono::milliseconds timeout;
  std::function<void(const std::string& key, const std::string& value)> put;
  // Throws if nobody has put the key by then.
  std::function<std::string(const std::string& key, std::chrono::milliseconds timeout)> get;
};

// The module's entry point. It connects to every other process, and the caller owns the result.
using ConnectFunction = Transport*(const Job& job);
inline constexpr const char* kConnectFunctionName = "BerthConnect";

}  // namespace berth
